apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec:
  host: web
  subsets:
  - {name: stable, labels: {version: v1}}
  - {name: canary, labels: {version: v2}}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: cart}
spec:
  host: cart.shop.svc.cluster.local
  trafficPolicy: {loadBalancer: {consistentHash: {httpHeaderName: x-user}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http:
  - match: [{uri: {prefix: /page}, headers: {x-user: {exact: ann}}, withoutHeaders: {x-guest: {}}}]
    route: &canary [{destination: {host: web, subset: canary}}]
  - match: [{uri: {prefix: /page}}]
    route: &stable [{destination: {host: web, subset: stable}}]
  - match: [{uri: {prefix: /page/never}}, {uri: {exact: /caller}, sourceNamespace: qa}]
    route: *canary
  - match: [{uri: {prefix: /api/}}, {uri: {prefix: /api}}]
    rewrite: {uri: /, authority: api.internal}
    route: *stable
  - match: [{uri: {prefix: /Docs}, ignoreUriCase: true}]
    rewrite: {uri: /manual}
    route: *stable
  - match: [{uri: {prefix: /headers}}]
    headers:
      request: {set: {x-tier: gold}, add: {x-share: 10%%}, remove: [x-debug]}
      response: {set: {x-seen: "yes"}}
    corsPolicy: {allowOrigins: [{exact: "https://example.com"}], allowMethods: [PUT], maxAge: 1m}
    route: *stable
  - match: [{uri: {exact: /old}}]
    redirect: {uri: /new, scheme: https}
  - match: [{uri: {exact: /ping}}]
    directResponse: {status: 200, body: {string: pong}}
  - match: [{uri: {exact: /abort}}]
    fault: {abort: {httpStatus: 418, percentage: {value: 100}}}
    route: *stable
  - match: [{uri: {exact: /slow}}]
    timeout: 50ms
    route: *stable
  - match: [{uri: {exact: /retry}}]
    retries: {attempts: 3, retryOn: gateway-error}
    route: *stable
  - match: [{uri: {exact: /mirror}}]
    mirror: {host: web, subset: canary}
    route: *stable
  - match: [{uri: {exact: /weights}}]
    route:
    - {destination: {host: web, subset: stable}}
    - {destination: {host: web, subset: canary}, weight: 1}
