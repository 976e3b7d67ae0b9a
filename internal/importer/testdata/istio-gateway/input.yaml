apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  selector: {istio: ingressgateway}
  servers:
  - {port: {number: 80, name: http, protocol: HTTP}, hosts: ["*.example.com"], tls: {httpsRedirect: true}}
  - {port: {number: 443, name: https, protocol: HTTPS}, hosts: ["*.example.com"], tls: {mode: SIMPLE, credentialName: cert}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: a-site, namespace: shop}
spec:
  hosts: [www.example.com, shop.example.com]
  gateways: [edge]
  http:
  - {retries: {attempts: 0}, route: [{destination: {host: web}}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: b-cart, namespace: shop}
spec:
  hosts: [www.example.com, shop.example.com]
  gateways: [shop/edge]
  http:
  - {match: [{uri: {prefix: /cart}}], retries: {attempts: 0}, route: [{destination: {host: cart}}]}
  - {match: [{uri: {prefix: /inside}, gateways: [mesh]}], route: [{destination: {host: cart}}]}
