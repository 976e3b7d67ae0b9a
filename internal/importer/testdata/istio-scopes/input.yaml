# Other ports see no VirtualService, and callers in qa see only their own.
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: shop}
spec:
  hosts: [web]
  http:
  - name: api
    match: [{port: 8080, uri: {prefix: /api}}]
    timeout: 3s
    retries: {attempts: 0}
    delegate: {name: api, namespace: team}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: api, namespace: team}
spec:
  http:
  - name: v2
    match: [{uri: {prefix: /api/v2}}]
    timeout: 1s
    route: [{destination: {host: next}}]
  - route: [{destination: {host: api}}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: qa}
spec:
  hosts: [web.shop.svc.cluster.local]
  exportTo: [.]
  http:
  - {match: [{uri: {prefix: /stub}}], directResponse: {status: 204}}
