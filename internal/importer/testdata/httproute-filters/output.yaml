# From HTTPRoute shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - matches:
    - path:
        segmentPrefix: /moved
      port: 8080
    redirect:
      host: new.example.com
      prefix: /here
      port: 8080
      code: 302
  - matches:
    - path:
        segmentPrefix: /plain
      port: 8080
    redirect:
      scheme: https
      code: 301
  - matches:
    - path:
        segmentPrefix: /full
      port: 8080
    to:
    - service: web
      port: 8080
    rewrite:
      fullPath: /index
    timeoutMillis: 2000
  - matches:
    - path:
        segmentPrefix: /api
      port: 8080
    - port: 8080
    to:
    - service: api
      port: 80
    rewrite:
      host: api.internal
      path: /
    requestHeaders:
      remove:
      - x-c
      set:
      - x-a=5%
      add:
      - x-b=no
    responseHeaders:
      add:
      - x-from=api
    cors:
      allowOrigins:
      - regexp: https://[^/:]+\.example\.com
      - exact: https://example.com
      allowMethods:
      - PUT
      maxAgeSeconds: 5
    mirrors:
    - service: audit
      port: 80
      percentage: 12.5
    timeoutMillis: 10000
    retry:
      attempts: 3
      timeoutMillis: 2000
      conditions:
      - "500"
      - "503"
      - reset
