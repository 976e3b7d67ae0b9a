# An answer from the proxy.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - respond: {status: 410, body: "100% gone\n"}
    responseHeaders: {set: [content-type=text/plain]}
