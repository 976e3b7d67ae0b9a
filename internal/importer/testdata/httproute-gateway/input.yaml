apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: any
  listeners:
  - {name: http, port: 80, protocol: HTTP, hostname: "*.example.com"}
  - {name: https, port: 443, protocol: HTTPS, hostname: "*.example.com", tls: {certificateRefs: [{name: cert}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: upgrade, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: edge, port: 443}]
  hostnames: [www.example.com, shop.example.com, example.org]
  rules:
  - {matches: [{path: {value: /web}}], backendRefs: [{name: web, port: 80}]}
  - {matches: [{path: {value: /granted}}], backendRefs: [{name: blog, namespace: press, port: 80}]}
  - {matches: [{path: {value: /refused}}], backendRefs: [{name: drafts, namespace: press, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: blog, namespace: press}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: blog}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: stranger, namespace: other}
spec:
  parentRefs: [{name: edge, namespace: shop}, {name: absent}]
  hostnames: [other.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
# --publish shop/edge other/absent
