apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{group: "", kind: Service, name: web, sectionName: http-alt}]
  rules:
  - matches: [{path: {value: /page}}]
    backendRefs: &cart [{name: cart, port: 80}]
  - matches: [{path: {value: /api}}, {path: {value: /v1/api/}}]
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]
    backendRefs: *cart
  - matches: [{path: {value: /moved}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: new.example.com, path: {type: ReplacePrefixMatch, replacePrefixMatch: /here}}}]
  - matches: [{path: {value: /secure}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 308}}]
  - matches: [{path: {value: /nowhere}}]
  - matches: [{path: {value: /weights}}]
    backendRefs: [{name: cart, port: 80}, {name: pay, port: 80, weight: 0}]
  - matches: [{path: {value: /cors}}]
    filters: [{type: CORS, cors: {allowOrigins: ["https://*.example.com"], allowMethods: [PUT]}}]
    backendRefs: *cart
  - matches: [{path: {value: /retry}}]
    retry: {attempts: 1, codes: [500]}
    backendRefs: *cart
  - matches: [{path: {value: /slow}}]
    timeouts: {backendRequest: 50ms}
    backendRefs: *cart
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: b}
spec:
  parentRefs: [{group: "", kind: Service, name: web, port: 8080}]
  rules:
  - matches:
    - path: {value: /page}
    - path: {value: /page/deep}
    - {path: {value: /page}, queryParams: [{name: pay, value: "1"}]}
    backendRefs: [{name: pay, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: consumer, namespace: qa}
spec:
  parentRefs: [{group: "", kind: Service, name: web, namespace: shop}]
  rules:
  - matches: [{path: {value: /qa}}]
    backendRefs: [{name: pay, namespace: shop, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: pay}
spec:
  parentRefs: [{group: "", kind: Service, name: pay}]
  rules:
  - {matches: [{method: {service: shop.Pay}}], backendRefs: [{name: pay, port: 80}]}
  - {matches: [{method: {service: shop.Pay, method: List}}], backendRefs: [{name: cart, port: 80}]}
  - {matches: [{method: {method: Refund}}]}
