# In the service range, only the exceptions to HTTP are listed.
# proxy: capture
# show: listeners routes
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - {matches: [{headers: {host: {prefix: admin.}}}], to: [{service: cart}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: 10.96.0.10, ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {clusterIP: 10.96.0.11, ports: [{name: tcp, port: 80}, {name: redis, port: 6379}]}
