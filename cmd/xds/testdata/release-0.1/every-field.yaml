apiVersion: rio.cattle.io/v1beta1
kind: Service
metadata: {name: pay, namespace: shop}
spec:
  expose: [{port: 80, targetPort: 8080, protocol: http}]
  revisions: {next: {weight: 20}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: pay, namespace: shop}
spec:
  policy: {loadBalancer: leastRequest, limits: {maxRequests: 100}, outliers: {consecutiveErrors: 3}}
  routes:
  - matches: [{path: {regexp: "/v1/.*"}, method: {exact: POST}, query: {dry: {}}, cookies: {user: {prefix: a}}, from: {service: front}}]
    rewrite: {host: pay.example, regexp: {pattern: "^/v1/(.*)$", substitution: '/v2/\1'}}
    requestHeaders: {set: [x-a=1], remove: [x-b]}
    responseHeaders: {add: [x-c=2]}
    retry: {attempts: 3, timeoutMillis: 100, conditions: [5xx, UNAVAILABLE], backoff: {baseMillis: 10}}
    timeoutMillis: 1000
    mirrors: [{service: cart, percentage: 5}]
  - matches: [{path: {exact: /status}}]
    respond: {status: 200, body: up}
  - matches: [{notHeaders: {x-old: {}}}]
    sticky: {cookie: side}
    cors: {allowOrigins: [{exact: "https://shop.example"}], allowMethods: [GET]}
