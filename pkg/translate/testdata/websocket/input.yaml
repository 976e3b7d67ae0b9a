# Upgrades are refused by a route.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {websocket: false, to: [{service: cart}]}
