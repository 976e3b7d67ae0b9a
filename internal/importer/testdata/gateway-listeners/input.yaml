apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  listeners:
  - {name: any, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
  - name: admin
    port: 8080
    protocol: HTTP
    allowedRoutes: {kinds: [{kind: HTTPRoute}], namespaces: {from: Selector, selector: {matchLabels: {trusted: "true"}}}}
  - {name: db, port: 5432, protocol: TCP}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {trusted: "true"}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: admin, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: admin}]
  hostnames: [example.com]
  rules:
  - matches: [{queryParams: [{name: v, type: RegularExpression, value: "[12]"}, {name: v, value: "3"}]}]
    backendRefs: [{name: example-com, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: any}]
  hostnames: [example.com]
  rules: [{filters: [{type: RequestRedirect, requestRedirect: {hostname: www.example.com}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: untrusted, namespace: other}
spec:
  parentRefs: [{name: edge, namespace: infra, sectionName: admin}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
