# A gRPC client gets no match that it cannot test.
# proxy: grpc
# show: listeners clusters
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: pay}
spec:
  routes:
  - {matches: [{cookies: {beta: {}}}], to: [{revision: beta}]}
  - matches: [{path: {segmentPrefix: /shop.Pay}}]
    timeoutMillis: 900
    retry: {conditions: [UNAVAILABLE]}
    to: [{revision: v1}, {revision: v2, weight: 20}]
