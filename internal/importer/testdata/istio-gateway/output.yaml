# From VirtualService shop/a-site
# From VirtualService shop/b-cart
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: shop-example-com
  namespace: shop
  annotations:
    rio.cattle.io/publicDomain: shop.example.com,www.example.com
spec:
  routes:
  - matches:
    - scheme:
        exact: http
    redirect:
      scheme: https
      code: 301
  - matches:
    - path:
        prefix: /cart
      scheme:
        exact: https
    to:
    - service: cart
    retry:
      attempts: 0
  - matches:
    - scheme:
        exact: https
    to:
    - service: web
    retry:
      attempts: 0
# input.yaml:8:83: error[import-unsupported]: Gateway shop/edge: spec.servers[1].tls: a RouteSet holds no certificates or TLS settings, so they are left out; give the gateway the TLS Secret for the domain
# input.yaml:27:5: warning[import-ignored]: VirtualService shop/b-cart: spec.http[1]: no request can reach this rule; leaving it out changes nothing
