# A balancer on an HTTP/2 port.
# show: clusters
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: pay}
spec:
  policy: {loadBalancer: leastRequest}
