apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: shop}
spec:
  parentRefs: [{group: "", kind: Service, name: web, port: 8080}]
  rules:
  - matches: [{path: {value: /moved}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: new.example.com, path: {type: ReplacePrefixMatch, replacePrefixMatch: /here}}}]
  - matches: [{path: {value: /plain}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]
  - matches: [{path: {value: /full}}]
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /index}}}]
    timeouts: {request: 10s, backendRequest: 2s}
    backendRefs: [{name: web, port: 8080}]
  - matches: [{path: {value: /api}}, {}]
    filters:
    - {type: URLRewrite, urlRewrite: {hostname: api.internal, path: {type: ReplacePrefixMatch, replacePrefixMatch: ""}}}
    - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-a, value: 5%}], add: [{name: x-b, value: "no"}], remove: [x-c]}}
    - {type: RequestMirror, requestMirror: {backendRef: {name: audit, port: 80}, fraction: {numerator: 1, denominator: 8}}}
    - {type: CORS, cors: {allowOrigins: ["https://*.example.com", "https://example.com:443"], allowMethods: [PUT]}}
    timeouts: {request: 10s, backendRequest: 2s}
    retry: {attempts: 3, codes: [500, 503]}
    backendRefs:
    - name: api
      port: 80
      filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: x-from, value: api}]}}]
