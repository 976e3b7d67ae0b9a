# proxy: grpc
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: pay}
spec:
  parentRefs: [{group: "", kind: Service, name: pay}]
  rules:
  - matches: [{method: {service: shop.Pay}}]
    backendRefs: [{name: pay, port: 9000}]
  - matches: [{method: {service: shop.Pay, method: Refund}}]
    backendRefs: [{name: cart, port: 80}]
