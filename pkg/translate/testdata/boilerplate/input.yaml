# What the other cases leave out, pinned once.
# show: listeners routes boilerplate clusters
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - to: [{service: cart}]
