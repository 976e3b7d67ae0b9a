apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http:
  - match: [{uri: {prefix: /a}, headers: {x-team: {prefix: op}}}]
    retries: {attempts: 0}
    mirrors: [{destination: {host: audit}}, {destination: {host: idle}, percentage: {value: 0}}]
    delegate: {name: a}
  - {match: [{uri: {prefix: /b}}], delegate: {name: private, namespace: team}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: a}
spec:
  http:
  - {match: [{uri: {exact: /a/1}, headers: {x-team: {exact: ops}}}, {method: {exact: PUT}}], route: [{destination: {host: inside}}]}
  - {match: [{uri: {prefix: /}}], route: [{destination: {host: wider}}]}
  - {match: [{uri: {regex: /a/.*}}], route: [{destination: {host: regex}}]}
  - {match: [{headers: {x-team: {exact: dev}}}], route: [{destination: {host: apart}}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: private, namespace: team}
spec: {exportTo: [.], http: [{route: [{destination: {host: hidden}}]}]}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: orphan}
spec: {http: [{route: [{destination: {host: orphan}}]}]}
