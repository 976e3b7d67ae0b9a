# A gRPC abort takes a route of its own, so that other callers get an HTTP status.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {exact: /slow}}], fault: {delayMillis: 250, delayPercentage: 0.5, abortPercentage: 2, abort: {httpStatus: 502}}, to: [{service: cart}]}
  - {fault: {percentage: 10, abort: {http2Status: ENHANCE_YOUR_CALM}}, to: [{service: pay}]}
