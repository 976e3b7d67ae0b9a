# A Rio Service splits by its revisions' weights, and each revision is a host.
# show: endpoints
apiVersion: rio.cattle.io/v1beta1
kind: Service
metadata: {name: web}
spec:
  expose: [{name: http, port: 80, targetPort: 8080, protocol: http}]
  revisions: {v2: {weight: 30}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-old, labels: {kubernetes.io/service-name: web, version: v0}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.1]}, {addresses: [192.0.2.2], conditions: {ready: false}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-new, labels: {kubernetes.io/service-name: web, version: v2}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints: [{addresses: [192.0.2.3]}]
