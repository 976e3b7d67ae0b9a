apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: {name: web, namespace: shop}
spec:
  hosts: [web]
  http:
  - name: strip
    match: [{uri: {prefix: /api/}}, {uri: {prefix: /api}}]
    rewrite: {uri: /, authority: api.internal}
    timeout: 1m30s
    retries: {attempts: 3, perTryTimeout: 250ms, retryOn: "gateway-error,connect-failure,429,deadline-exceeded", backoff: 10ms}
    route: [{destination: {host: api}}]
  - match: [{uri: {prefix: /user/}}]
    rewrite: {uriRegexRewrite: {match: "^/user/([0-9]+)", rewrite: '/u/\1'}}
    retries: {attempts: 2, retryOn: connect-failure}
    headers:
      request: {set: {x-tier: gold, Host: users.internal}, add: {x-share: 10%%}, remove: [x-debug]}
      response: {remove: [server]}
    route:
    - destination: {host: users}
      headers: {request: {set: {x-tier: silver}}}
  - match: [{uri: {exact: /old}}]
    redirect: {uri: /new, authority: www.example.com, scheme: https, port: 443, redirectCode: 308}
  - match: [{uri: {exact: /secure}}]
    redirect: {scheme: https}
  - match: [{uri: {exact: /ping}}]
    directResponse: {status: 200, body: {string: "pong\n"}}
  - fault:
      delay: {fixedDelay: 2s, percentage: {value: 0.5}}
      abort: {grpcStatus: UNAVAILABLE, percentage: {value: 10}}
    mirror: {host: audit}
    mirrorPercentage: {value: 12.5}
    corsPolicy:
      allowOrigins: [{exact: "https://example.com"}, {regex: 'https://.*\.example\.com'}]
      allowMethods: [GET, PUT]
      allowCredentials: true
      maxAge: 24h
    route:
    - {destination: {host: web}, weight: 3}
    - {destination: {host: next}, weight: 1}
    - {destination: {host: idle}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{name: http, port: 80}, {name: http-alt, port: 8080}, {name: tcp, port: 9000}]}
