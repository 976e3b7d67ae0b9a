apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web, namespace: shop}
spec:
  host: web.shop.svc.cluster.local
  trafficPolicy:
    loadBalancer: {consistentHash: {httpCookie: {name: user, ttl: 0s}}}
    connectionPool: {tcp: {maxConnections: 50}, http: {http1MaxPendingRequests: 5, http2MaxRequests: 200}}
    outlierDetection: {interval: 5s, baseEjectionTime: 1m, maxEjectionPercent: 50}
    retryBudget: {percent: 30, minRetryConcurrency: 4}
    tls: {mode: DISABLE}
  subsets:
  - {name: stable, labels: {app: web, version: "1.4"}}
  - {name: canary, labels: {version: v2}}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: cart, namespace: shop}
spec: {host: cart, trafficPolicy: {loadBalancer: {simple: RANDOM}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: shop}
spec:
  hosts: [web]
  http:
  - route:
    - {destination: {host: web, subset: stable}, weight: 95}
    - {destination: {host: web, subset: canary}, weight: 5}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
