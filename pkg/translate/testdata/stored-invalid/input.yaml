# A rule that was stored although it is invalid answers 500 to what its valid conditions match.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {prefix: /a}, headers: {x-a: {regexp: "("}}}], to: [{service: cart}]}
  - to: [{service: cart}]
