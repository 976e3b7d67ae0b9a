apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: shop}
spec:
  parentRefs:
  - {group: "", kind: Service, name: web}
  - {group: "", kind: Service, name: cart, sectionName: http}
  - {kind: Service, name: no-group}
  - {name: absent, sectionName: https}
  rules:
  - matches: [{path: {value: /auth}}]
    filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Login, name: staff}}]
    backendRefs: [{name: web, port: 80}]
  - matches:
    - {path: {type: Glob, value: /glob}}
    - {path: {value: /suffix}, headers: [{type: Suffix, name: x-a, value: b}]}
    backendRefs: [{name: web, port: 80}]
  - matches: [{path: {value: /bucket}}]
    backendRefs: [{group: example.com, kind: Bucket, name: files}]
  - matches: [{path: {value: /session}}]
    sessionPersistence: {sessionName: side, absoluteTimeout: 1h}
    retry: {backoff: 100ms}
    backendRefs: [{name: a, port: 80}, {name: b, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unreadable, namespace: shop}
spec:
  parentRefs: [{group: "", kind: Service, name: pay}]
  rules: [{backendRefs: [{name: pay, port: http}]}]
