apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop, labels: {team: platform}}
spec:
  selector: {istio: ingressgateway}
  servers:
  - {port: {number: 8080, name: http, protocol: HTTP}, hosts: ["*"]}
  - {port: {number: 9090, name: http-reports, protocol: HTTP}, hosts: ["*"]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: site, namespace: shop}
spec:
  hosts: [www.example.com]
  gateways: [edge]
  http:
  - {match: [{port: 8080}], retries: {attempts: 0}, route: [{destination: {host: web}}]}
  - {match: [{port: 9090}], retries: {attempts: 0}, route: [{destination: {host: reports}}]}
