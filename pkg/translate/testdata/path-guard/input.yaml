# show: boilerplate
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - matches: [{path: {prefix: /static}}]
    rewrite: {regexp: {pattern: "^/static(.*)$", substitution: '/public/\1'}}
    to: [{service: cart}]
