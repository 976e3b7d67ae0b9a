# From HTTPRoute qa/consumer
# From HTTPRoute shop/a-young
# From HTTPRoute shop/b-old
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - matches:
    - from:
        stack: qa
    to:
    - service: stub
      stack: qa
      port: 80
  - name: young
    matches:
    - path:
        exact: /x
      port: 8080
    to:
    - service: young
      port: 80
  - matches:
    - path:
        regexp: /api/[0-9]+
      port: 8080
    to:
    - service: regexp
      port: 80
  - matches:
    - path:
        segmentPrefix: /api/none
      port: 8080
    respond:
      status: 500
  - matches:
    - path:
        segmentPrefix: /api
      method:
        exact: PUT
      port: 8080
    to:
    - service: method
      port: 80
  - matches:
    - path:
        segmentPrefix: /api
      headers:
        x-a:
          exact: "1"
      port: 8080
    to:
    - service: header
      port: 80
  - matches:
    - path:
        segmentPrefix: /api
      query:
        q:
          exact: "1"
      port: 8080
    to:
    - service: query
      port: 80
  - matches:
    - path:
        segmentPrefix: /api
      port: 8080
    to:
    - service: old
      port: 80
      weight: 1
    - service: older
      port: 80
      weight: 3
  - name: young-2
    matches:
    - path:
        segmentPrefix: /api
      port: 8080
    to:
    - service: young
      port: 80
  - matches:
    - port: 8080
    respond:
      status: 404
