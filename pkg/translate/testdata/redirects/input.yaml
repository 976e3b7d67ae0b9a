# Each part of a redirect.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{path: {exact: /sale}}], redirect: {host: outlet.example, path: "/?from=sale"}}
  - {matches: [{path: {segmentPrefix: /docs}}], redirect: {prefix: /help, code: 308}}
  - {redirect: {scheme: https, port: 8443, code: 302}}
