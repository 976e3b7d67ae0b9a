# From VirtualService shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - name: strip
    matches:
    - path:
        prefix: /api/
    to:
    - service: api
    rewrite:
      host: api.internal
      path: /
    timeoutMillis: 90000
    retry:
      attempts: 3
      timeoutMillis: 250
      conditions:
      - "502"
      - "503"
      - "504"
      - reset
      - "429"
      - DEADLINE_EXCEEDED
      backoff:
        baseMillis: 10
  - name: strip-2
    matches:
    - path:
        prefix: /api
    to:
    - service: api
    rewrite:
      host: api.internal
      regexp:
        pattern: ^/api
        substitution: /
    timeoutMillis: 90000
    retry:
      attempts: 3
      timeoutMillis: 250
      conditions:
      - "502"
      - "503"
      - "504"
      - reset
      - "429"
      - DEADLINE_EXCEEDED
      backoff:
        baseMillis: 10
  - matches:
    - path:
        prefix: /user/
    to:
    - service: users
    rewrite:
      host: users.internal
      regexp:
        pattern: ^/user/([0-9]+)
        substitution: /u/\1
    requestHeaders:
      remove:
      - x-debug
      set:
      - x-tier=silver
      add:
      - x-share=10%
    responseHeaders:
      remove:
      - server
  - matches:
    - path:
        exact: /old
    redirect:
      host: www.example.com
      path: /new
      scheme: https
      code: 308
  - matches:
    - path:
        exact: /secure
      port: 80
    redirect:
      scheme: https
      code: 301
  - matches:
    - path:
        exact: /secure
    redirect:
      scheme: https
      port: 8080
      code: 301
  - matches:
    - path:
        exact: /ping
    respond:
      status: 200
      body: "pong\n"
  - to:
    - service: web
      weight: 3
    - service: next
      weight: 1
    - service: idle
      weight: 0
    cors:
      allowOrigins:
      - exact: https://example.com
      - regexp: https://.*\.example\.com
      allowMethods:
      - GET
      - PUT
      maxAgeSeconds: 86400
      allowCredentials: true
    fault:
      delayPercentage: 0.5
      abortPercentage: 10
      delayMillis: 2000
      abort:
        grpcStatus: UNAVAILABLE
    mirrors:
    - service: audit
      percentage: 12.5
    retry:
      conditions:
      - UNAVAILABLE
      - CANCELLED
