# Each kind of path condition.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - name: checkout
    matches: [{path: {exact: /buy}}, {path: {prefix: /cart}}, {path: {segmentPrefix: /basket/}}, {path: {regexp: "/item/[0-9]+"}}]
    to: [{service: cart}]
