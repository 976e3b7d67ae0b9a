# A prefix rewrite takes a second route where a plain swap of text would be wrong.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {prefix: /api}}], rewrite: {path: /}, to: [{service: cart}]}
  - {matches: [{path: {prefix: /old/}}], rewrite: {path: /new, host: cart.internal}, to: [{service: cart}]}
