# The shop's Services, and where they run. In a cluster, Kubernetes writes the EndpointSlices.
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  ports:
  - {name: http, port: 80}
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec:
  ports:
  - {name: http, port: 80}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-v1
  namespace: shop
  labels: {kubernetes.io/service-name: web, version: v1}
addressType: IPv4
ports:
- {name: http, port: 18081}
endpoints:
- addresses: [127.0.0.1]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-v2
  namespace: shop
  labels: {kubernetes.io/service-name: web, version: v2}
addressType: IPv4
ports:
- {name: http, port: 18082}
endpoints:
- addresses: [127.0.0.1]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: cart
  namespace: shop
  labels: {kubernetes.io/service-name: cart}
addressType: IPv4
ports:
- {name: http, port: 18083}
endpoints:
- addresses: [127.0.0.1]
