# From HTTPRoute shop/pay
# From GRPCRoute shop/pay
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: pay
  namespace: shop
spec:
  routes:
  - matches:
    - path:
        regexp: /(?:old\..*)/(?:Get|List)
      port: 9000
    to:
    - service: old
      port: 9000
    requestHeaders:
      add:
      - x-old=1
  - matches:
    - path:
        exact: /shop.Pay/Refund
      port: 9000
    respond:
      status: 503
  - matches:
    - path:
        prefix: /shop.Pay/
      headers:
        x-beta:
          exact: "1"
      port: 9000
    to:
    - service: beta
      port: 9000
  - matches:
    - path:
        prefix: /shop.Pay/
      port: 9000
    to:
    - service: pay
      port: 9000
  - matches:
    - path:
        regexp: /[^/]+/Check
      port: 9000
    to:
    - service: health
      port: 9000
  - matches:
    - port: 9000
    respond:
      status: 404
  - to:
    - service: pay-http
      port: 80
