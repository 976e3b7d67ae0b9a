apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a-young, namespace: shop, creationTimestamp: "2026-02-01T00:00:00Z"}
spec:
  parentRefs: [{group: "", kind: Service, name: web, sectionName: http}]
  rules:
  - {name: young, matches: [{path: {value: /api}}, {path: {type: Exact, value: /x}}], backendRefs: [{name: young, port: 80}]}
  - {matches: [{path: {value: /api}, queryParams: [{name: q, value: "1"}]}], backendRefs: [{name: query, port: 80}]}
  - {matches: [{path: {value: /api}, headers: [{name: X-A, value: "1"}]}], backendRefs: [{name: header, port: 80}]}
  - {matches: [{path: {value: /api}, method: PUT}], backendRefs: [{name: method, port: 80}]}
  - {matches: [{path: {type: RegularExpression, value: "/api/[0-9]+"}}], backendRefs: [{name: regexp, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: HTTPRoute
metadata: {name: b-old, namespace: shop, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  parentRefs: [{group: "", kind: Service, name: web, port: 8080}]
  rules:
  - {matches: [{path: {value: /api}}], backendRefs: [{name: old, port: 80}, {name: older, port: 80, weight: 3}]}
  - {matches: [{path: {value: /api/none/}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: consumer, namespace: qa}
spec:
  parentRefs: [{group: "", kind: Service, name: web, namespace: shop}]
  rules: [{backendRefs: [{name: stub, port: 80}]}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{name: http, port: 8080}, {name: http-admin, port: 9090}]}
