# Matches of two routes take their places by precedence. The consumer route is for other callers.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart}
spec:
  parentRefs: [{group: "", kind: Service, name: cart}]
  rules:
  - matches: [{path: {value: /api}}, {path: {type: Exact, value: /health}}]
    backendRefs: [{name: cart, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: old-api}
spec:
  parentRefs: [{group: "", kind: Service, name: cart, sectionName: http}]
  rules:
  - name: moved
    matches: [{path: {value: /api/v1}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: archive.example}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: theirs, namespace: bank}
spec:
  parentRefs: [{group: "", kind: Service, name: cart, namespace: shop}]
