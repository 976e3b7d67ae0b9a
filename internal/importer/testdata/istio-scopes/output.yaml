# From VirtualService qa/web
# From VirtualService shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - matches:
    - path:
        prefix: /stub
      from:
        stack: qa
    respond:
      status: 204
  - matches:
    - from:
        stack: qa
    respond:
      status: 404
  - name: api-v2
    matches:
    - path:
        prefix: /api/v2
      port: 8080
    to:
    - service: next
      stack: team
    timeoutMillis: 1000
    retry:
      attempts: 0
  - name: api
    matches:
    - path:
        prefix: /api
      port: 8080
    to:
    - service: api
      stack: team
    timeoutMillis: 3000
    retry:
      attempts: 0
  - matches:
    - port: 8080
    respond:
      status: 404
