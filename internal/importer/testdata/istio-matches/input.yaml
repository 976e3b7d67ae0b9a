apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: shop}
spec:
  hosts: [web, store.shop.svc.cluster.local]
  http:
  - name: staff
    match:
    - uri: {prefix: /admin}
      method: {exact: POST}
      headers: {X-Team: {regex: "ops|dev"}, x-trace: {}, x-any: {regex: "*"}}
      withoutHeaders: {x-guest: {exact: "yes"}, x-zone: {regex: "[a-z]*"}}
      queryParams: {debug: {exact: ""}}
    - uri: {exact: /Login.php}
      ignoreUriCase: true
      authority: {prefix: web.}
      method: {exact: get}
    - sourceNamespace: ops
      sourceLabels: {app: probe, version: v3}
      port: 8080
    retries: {attempts: 0}
    route: [{destination: {host: admin.ops.svc.cluster.local, port: {number: 81}}}]
