apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: faults}
spec:
  routes:
  - {matches: [{path: {exact: /a}}], fault: {delayMillis: 5}, to: [{service: web}]}
  - {matches: [{path: {exact: /b}}], fault: {delayMillis: 5, delayPercentage: 1, abort: {httpStatus: 500}}, to: [{service: web}]}
  - {fault: {percentage: 5}, to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: retries}
spec:
  routes:
  - {matches: [{path: {exact: /a}}], timeoutMillis: 1000, retry: {timeoutMillis: 2500}, to: [{service: web}]}
  - {matches: [{path: {exact: /b}}], retry: {attempts: 0, conditions: [5xx]}, to: [{service: web}]}
  - {retry: {attempts: 3}, to: [{service: ledger}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: groups}
spec:
  routes:
  - {matches: [{path: {regexp: /a/(.*)}}], rewrite: {path: /$1}, to: [{service: web}]}
  - {rewrite: {regexp: {pattern: (a)(b), substitution: '\1${2}'}}, to: [{service: web}]}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: answered}
spec:
  routes:
  - {respond: {status: 204}, addHeaders: [a=b], timeoutMillis: 5}
---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: ok-actions}
spec:
  routes:
  - {rewrite: {regexp: {pattern: (a), substitution: '/$\1'}}, timeoutMillis: 900, retry: {timeoutMillis: 300, conditions: [UNAVAILABLE]}, fault: {percentage: 1, delayMillis: 5}, to: [{service: ledger}]}
