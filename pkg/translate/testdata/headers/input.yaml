# Values are plain text.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - addHeaders: [X-Off=50%, x-empty=]
    requestHeaders: {remove: [Cookie], set: [x-tier=gold]}
    responseHeaders: {remove: [server], add: [vary=x-tier]}
    to: [{service: cart}]
