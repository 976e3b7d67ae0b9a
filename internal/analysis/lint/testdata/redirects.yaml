apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: itself}
spec:
  routes:
  - {redirect: {path: /login}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: growing}
spec:
  routes:
  - {matches: [{path: {prefix: /docs}}], redirect: {prefix: /docs/v2}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: two-rules}
spec:
  routes:
  - {matches: [{path: {exact: /start}}], redirect: {path: /a}}
  - {matches: [{path: {exact: /a}}], redirect: {path: /b}}
  - {matches: [{path: {exact: /b}}], redirect: {path: /a}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ping}
spec:
  routes:
  - {matches: [{path: {prefix: /x}}], redirect: {host: pong}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: pong}
spec:
  routes:
  - {matches: [{headers: {x-old: {}}}], redirect: {host: ping.shop}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-served-earlier}
spec:
  routes:
  - {matches: [{path: {exact: /login}}], to: [{service: web}]}
  - {redirect: {path: /login}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-chain}
spec:
  routes:
  - {matches: [{path: {exact: /a}}], redirect: {path: /b}}
  - {matches: [{path: {exact: /b}}], redirect: {path: /c}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-after-post}
spec:
  routes:
  - {matches: [{method: {exact: POST}}], redirect: {path: /done, code: 303}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-cookie}
spec:
  routes:
  - {matches: [{cookies: {seen: {}}}], to: [{service: web}]}
  - {redirect: {path: /}, responseHeaders: {add: [set-cookie=seen=1]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-query}
spec:
  routes:
  - {matches: [{query: {old: {}}}], redirect: {path: "/?new=1"}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-elsewhere}
spec:
  routes:
  - {redirect: {host: www.example.com}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-https}
spec:
  routes:
  - {matches: [{scheme: {exact: http}}], redirect: {scheme: https}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: always-https, annotations: {rio.cattle.io/publicDomain: 'example.com, www.example.com'}}
spec:
  routes:
  - {redirect: {scheme: https}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: always-www, annotations: {rio.cattle.io/publicDomain: 'example.com, www.example.com'}}
spec:
  routes:
  - {redirect: {host: www.example.com}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-public, annotations: {rio.cattle.io/publicDomain: 'example.com, www.example.com'}}
spec:
  routes:
  - {matches: [{scheme: {exact: http}}], redirect: {scheme: https}}
  - {matches: [{headers: {host: {exact: example.com}}}], redirect: {host: www.example.com}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-by-port, annotations: {rio.cattle.io/publicDomain: 'example.com, www.example.com'}}
spec:
  routes:
  - {matches: [{port: 443}], to: [{service: web}]}
  - {redirect: {scheme: https}}
