# A published RouteSet.
# proxy: gateway
# show: listeners
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web, annotations: {rio.cattle.io/publicDomain: shop.example}}
spec:
  routes:
  - {matches: [{scheme: {exact: http}}], redirect: {scheme: https}}
  - to: [{service: cart}]
