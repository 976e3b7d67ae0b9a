# From VirtualService shop/site
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: www-example-com
  namespace: shop
  annotations:
    rio.cattle.io/publicDomain: www.example.com
spec:
  routes:
  - matches:
    - scheme:
        exact: http
      port: 9090
    to:
    - service: reports
    retry:
      attempts: 0
  - matches:
    - scheme:
        exact: http
    to:
    - service: web
    retry:
      attempts: 0
# input.yaml:15:14: warning[import-assumed]: VirtualService shop/site: spec.gateways[0]: port 9090 is taken to be as public as the Gateway's others, since any caller can name it in Host; if a firewall guards that port, keep its routes out of the input
