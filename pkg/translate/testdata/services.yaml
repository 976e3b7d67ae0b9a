# Every case is compiled with these, in the namespace shop, for the caller shop/front:v1.
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: pay}
spec: {ports: [{name: grpc, port: 9000}]}
