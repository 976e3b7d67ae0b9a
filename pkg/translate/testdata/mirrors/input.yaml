# A body that declares a length over the buffer limit is not mirrored.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - mirror: {service: cart, revision: next}
    mirrors: [{service: pay, percentage: 2.5}]
    to: [{service: cart}]
