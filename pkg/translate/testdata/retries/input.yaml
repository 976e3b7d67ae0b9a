# Without conditions, only idempotent methods repeat a request that arrived.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {exact: /once}}], retry: {attempts: 0}, to: [{service: cart}]}
  - {matches: [{path: {exact: /busy}}], retry: {conditions: ["429", reset, ABORTED], backoff: {baseMillis: 100, maxMillis: 400}}, to: [{service: cart}]}
  - {timeoutMillis: 1500, retry: {attempts: 3, timeoutMillis: 400}, to: [{service: cart}]}
