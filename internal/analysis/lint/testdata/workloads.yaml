apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: names}
spec:
  routes:
  - {to: [{service: wbe}, {service: search}, {service: callers}, {service: nothing-like-it}, {}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: revisions}
spec:
  routes:
  - {to: [{service: web, revision: v3}, {service: web, revision: v1}], mirror: {service: web, revision: shadow}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: callers}
spec:
  routes:
  - {matches: [{from: {service: report}}, {from: {service: reports, revision: green}}, {from: {service: web, revision: v3}}], to: [{service: web}]}
---
{apiVersion: v1, kind: Service, metadata: {name: preview}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: preview}
spec:
  routes:
  - {matches: [{headers: {x-tester: {}}}], to: [{revision: v2}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: shadow}
spec:
  routes:
  - {matches: [{path: {prefix: /a}}], mirror: {service: web, revision: v2}, to: [{service: web}]}
  - {to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-callers}
spec:
  routes:
  - {matches: [{from: {service: reports, revision: blue}}, {from: {service: web, revision: v2}}, {from: {service: ledger, revision: v9}}, {from: {stack: other}}], to: [{service: web}]}
---
{apiVersion: v1, kind: Service, metadata: {name: ok-canary}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-canary}
spec:
  routes:
  - {matches: [{headers: {x-tester: {}}}], to: [{revision: v2}]}
  - {to: [{revision: v1, weight: 90}, {revision: v2, weight: 10}]}
---
{apiVersion: v1, kind: Service, metadata: {name: ok-short-canary}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-short-canary}
spec:
  routes:
  - {matches: [{headers: {x-tester: {}}}], to: [{revision: v2}]}
  - {to: [{}, {revision: v2, weight: 10}, {revision: v3, weight: 0}]}
---
{apiVersion: v1, kind: Service, metadata: {name: ok-mirror}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-mirror}
spec:
  routes:
  - {mirror: {revision: v2}}
---
{apiVersion: v1, kind: Service, metadata: {name: ok-choice}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-choice}
spec:
  routes:
  - {matches: [{query: {v: {exact: "1"}}}], to: [{revision: v1}]}
  - {matches: [{query: {v: {exact: "2"}}}], to: [{revision: v2}]}
