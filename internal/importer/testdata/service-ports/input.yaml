apiVersion: v1
kind: Service
metadata: {name: sole, namespace: shop}
spec: {ports: [{port: 7000}]}
---
apiVersion: v1
kind: Service
metadata: {name: mixed, namespace: shop}
spec: {ports: [{name: api, port: 80}, {name: http-metrics, port: 9090}, {name: tcp-sync, port: 9100}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: shop}
spec: {clusterIP: None, ports: [{name: http, port: 80}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: all, namespace: shop}
spec:
  hosts: [sole, mixed, headless, status.example.org]
  http:
  - {directResponse: {status: 503}}
