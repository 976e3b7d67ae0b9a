# Whole paths, and captured groups.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {prefix: /health}}], rewrite: {fullPath: /ping}, to: [{service: cart}]}
  - {rewrite: {regexp: {pattern: "^/user/([0-9]+)$", substitution: '/users/\1/profile'}}, to: [{service: cart}]}
