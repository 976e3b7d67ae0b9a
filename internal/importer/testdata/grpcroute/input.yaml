apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: pay, namespace: shop}
spec:
  parentRefs: [{group: "", kind: Service, name: pay, port: 9000}]
  rules:
  - {matches: [{method: {method: Check}}], backendRefs: [{name: health, port: 9000}]}
  - {matches: [{method: {service: shop.Pay}}], backendRefs: [{name: pay, port: 9000}]}
  - {matches: [{method: {service: shop.Pay}, headers: [{name: x-beta, value: "1"}]}], backendRefs: [{name: beta, port: 9000}]}
  - {matches: [{method: {service: shop.Pay, method: Refund}}], backendRefs: [{name: pay, port: 9000, weight: 0}]}
  - matches: [{method: {type: RegularExpression, service: '^old\..*$', method: "Get|List"}}]
    filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x-old, value: "1"}]}}]
    backendRefs: [{name: old, port: 9000}]
---
# The GRPCRoute keeps port 9000.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pay, namespace: shop}
spec:
  parentRefs: [{group: "", kind: Service, name: pay}]
  rules: [{backendRefs: [{name: pay-http, port: 80}]}]
