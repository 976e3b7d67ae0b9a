apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: behind-one}
spec:
  routes:
  - {matches: [{path: {prefix: /b}}], to: [{service: web}]}
  - {matches: [{path: {prefix: /api}}], name: api, to: [{service: web}]}
  - {matches: [{path: {regexp: '/api/v\d+'}, method: {exact: get}}], to: [{service: web}]}
---
{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: aliased.shop.svc}}
---
{apiVersion: v1, kind: Service, metadata: {name: aliased}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: aliased}
spec:
  routes:
  - {}
  - {timeoutMillis: 5}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: behind-two}
spec:
  routes:
  - {matches: [{headers: {x-a: {}}}], to: [{service: web}]}
  - {matches: [{cookies: {c: {}}}], to: [{service: web}]}
  - {matches: [{notHeaders: {x-a: {}}}], to: [{service: web}]}
  - {to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: impossible}
spec:
  routes:
  - {matches: [{path: {regexp: api/.*}}], to: [{service: web}]}
  - {matches: [{path: {exact: /a}}, {headers: {x: {exact: a}}, notHeaders: {x: {}}}], to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: empty}
spec:
  routes:
  - {matches: [{notHeaders: {X-Debug: {regexp: "1?"}}}], to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: invalid}
spec:
  routes:
  - {matches: [{path: {regexp: "("}}], to: [{service: web}]}
  - {to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-narrow-first}
spec:
  routes:
  - {matches: [{path: {prefix: /api/v1}}], to: [{service: web}]}
  - {matches: [{path: {segmentPrefix: /api}}], to: [{service: web}]}
  - {matches: [{path: {prefix: /api}}], to: [{service: web}]}
  - {to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-one-match-hidden}
spec:
  routes:
  - {matches: [{path: {prefix: /a}}], to: [{service: web}]}
  - {matches: [{path: {prefix: /ab}}, {path: {prefix: /b}}], to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-schemes}
spec:
  routes:
  - {matches: [{scheme: {exact: http}}], to: [{service: web}]}
  - {to: [{service: web}]}
