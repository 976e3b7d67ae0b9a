# A cross-origin policy.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - cors: {allowOrigins: [{exact: "https://shop.example"}], allowMethods: [GET, PUT], allowHeaders: [x-tier], exposeHeaders: [etag], maxAgeSeconds: 600, allowCredentials: true}
    to: [{service: cart}]
