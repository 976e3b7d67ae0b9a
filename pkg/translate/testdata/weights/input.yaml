# An omitted weight takes the rest, less the named revisions. A missing service keeps its share.
# show: clusters
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - to: [{service: cart}, {service: cart, revision: v2, weight: 10}, {service: carts, weight: 5}, {service: pay, weight: 0}]
