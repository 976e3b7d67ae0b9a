apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: shop, labels: {team: a}}
spec:
  hosts: [web, web.shop, "*.example.com"]
  tcp: [{route: [{destination: {host: db}}]}]
  http:
  - match:
    - {uri: {prefix: /claim}, headers: {"@request.auth.claims.group": {exact: admin}}}
    - {uri: {prefix: /label}, sourceLabels: {tier: gold}}
    - {uri: {prefix: /typo}, header: {x-admin: {exact: "1"}}}
    - {uri: {regex: "/(?!lookahead)"}}
    - {uri: {prefix: /kept}, sourceLabels: {app: front}}
    retries: {attempts: 5, retryOn: "connect-failure,envoy-ratelimited"}
    headers: {request: {set: {x-peer: "%DOWNSTREAM_REMOTE_ADDRESS%"}}}
    route: [{destination: {host: admin}}]
  - matches: [{uri: {prefix: /misspelt}}]
    route: [{destination: {host: admin}}]
  - match: [{uri: {prefix: /zone}}]
    route: [{destination: {host: web, subset: east}}]
  - match: [{uri: {prefix: /missing}}]
    route: [{destination: {host: web, subset: v9}}]
  - match: [{uri: {prefix: /status}}]
    fault: {abort: {httpStatus: 99, percentage: {value: 1}}}
    route: [{destination: {host: web}}]
  - match: [{uri: {prefix: /split}}]
    fault: {delay: {fixedDelay: 1s}}
    retries: {attempts: 0}
    route:
    - {destination: {host: web}, weight: 9}
    - {destination: {host: web, subset: v2}, weight: 1, headers: {response: {set: {x-canary: "1"}}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web2, namespace: shop}
spec: {hosts: [web], http: [{route: [{destination: {host: other}}]}]}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web, namespace: shop}
spec:
  host: web
  trafficPolicy:
    tls: {mode: ISTIO_MUTUAL}
    loadBalancer: {consistentHash: {useSourceIp: true}}
    connectionPool: {tcp: {maxConnections: 7, tcpKeepalive: {}}}
  subsets:
  - {name: east, labels: {zone: east}}
  - {name: v2, labels: {version: v2}}
  - {name: chart, labels: {app.kubernetes.io/version: "3"}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: unreadable, namespace: shop}
spec:
  hosts: [cart]
  http:
  - route: [{destination: {host: cart}}]
    timeout: soon
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: outside, namespace: shop}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {template: {metadata: {labels: {app: web, version: v2, app.kubernetes.io/version: "3"}}}}
