# Port, scheme and from are settled before any request arrives, so they pick routes and leave no condition.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {name: other-revision, matches: [{from: {service: front, revision: v2}}], respond: {status: 201}}
  - {name: secure, matches: [{scheme: {exact: https}}], respond: {status: 202}}
  - {name: admin-port, matches: [{port: 8081}], respond: {status: 203}}
  - {name: this-caller, matches: [{from: {service: front}}], respond: {status: 204}}
