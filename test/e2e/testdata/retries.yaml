backends: [app, "pool#1", "pool#2", "pool#3", "patchy"]
objects: |
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: patchy-down, namespace: retries, labels: {kubernetes.io/service-name: patchy}}
  addressType: IPv4
  ports: [{name: http, port: 8080}]
  endpoints: [{addresses: [${refused}]}]
cases:
- host: safe-methods
  routes: [{retry: {attempts: 3}, to: &app [{service: app}]}]
  requests:
  - {send: ["x-echo-status: 502", "x-echo-tries: 3"], tries: 4}
  - {send: ["x-echo-status: 504"], status: 504, tries: 4}
  - {method: PUT, bodySize: 5000, send: ["x-echo-status: 503", "x-echo-tries: 1"], tries: 2}
  - {method: DELETE, send: ["x-echo-status: hangup", "x-echo-tries: 1"], tries: 2}
  - {method: HEAD, send: ["x-echo-status: 503", "x-echo-tries: 1"], tries: 2}
  - {send: ["x-echo-status: 500"], status: 500, tries: 1}
  - {method: POST, send: ["x-echo-status: 503"], status: 503, tries: 1}
  - {method: PATCH, send: ["x-echo-status: hangup"], status: 503, tries: 1}
  - {method: PUT, bodySize: 3000000, send: ["x-echo-status: 503"], status: 503, tries: 1}

- host: default-attempts
  routes: [{retry: {backoff: {baseMillis: 1}}, to: *app}]
  requests: [{send: ["x-echo-status: 503"], status: 503, tries: 3}]

- host: elsewhere
  routes: [{retry: {attempts: 1}, to: [{service: pool}]}]
  requests:
  - &spread {send: ["x-echo-status: 503"], status: 503, tries: 2, spread: true}
  - *spread
  - *spread

- host: conditions
  routes:
  - {matches: [{path: {exact: /code}}], retry: {attempts: 1, conditions: ["429"]}, to: *app}
  - {matches: [{path: {exact: /class}}], retry: {attempts: 1, conditions: [5xx]}, to: *app}
  - {matches: [{path: {exact: /reset}}], retry: {attempts: 1, conditions: [reset]}, to: *app}
  - {matches: [{path: {exact: /grpc}}], retry: {attempts: 1, conditions: [ABORTED]}, to: *app}
  requests:
  - {url: /code, method: POST, send: ["x-echo-status: 429", "x-echo-tries: 1"], tries: 2}
  - {url: /code, method: POST, send: ["x-echo-status: 503"], status: 503, tries: 1}
  - {url: /class, method: POST, send: ["x-echo-status: 507", "x-echo-tries: 1"], tries: 2}
  - {url: /reset, method: POST, send: ["x-echo-status: hangup", "x-echo-tries: 1"], tries: 2}
  - {url: /grpc, method: POST, send: ["x-echo-reply: grpc-status: 10"], tries: 2}
  - {url: /grpc, method: POST, send: ["x-echo-reply: grpc-status: 1"], tries: 1}

# One of this Service's two endpoints refuses connections.
- host: patchy
  routes:
  - {matches: [{path: {exact: /rule}}]}
  - {matches: [{path: {exact: /off}}], retry: {attempts: 0}}
  requests:
  - {method: POST, shares: {patchy: 100}}
  - {url: /rule, method: POST, shares: {patchy: 100}}
  - {url: /off, shares: {patchy: 50, "503": 50}}

- host: app
  requests:
  - {send: ["x-echo-status: 503"], status: 503, tries: 1}
  - {method: POST, send: ["x-echo-status: hangup"], status: 503, tries: 1}

- host: timeouts
  routes:
  - {matches: [{path: {exact: /route}}], timeoutMillis: 200, to: *app}
  - {matches: [{path: {exact: /try}}], retry: {attempts: 8, timeoutMillis: 400}, to: *app}
  - {matches: [{path: {exact: /both}}], timeoutMillis: 350, retry: {attempts: 10, timeoutMillis: 100}, to: *app}
  requests:
  - {url: /route, send: ["x-echo-sleep: 1h"], status: 504, minMillis: 190}
  - {url: /try, send: ["x-echo-sleep: 1h", "x-echo-tries: 1"], to: app, minMillis: 390}
  - {url: /try, method: POST, send: ["x-echo-sleep: 1h"], status: 504, tries: 1}
  - {url: /both, send: ["x-echo-sleep: 1h"], status: 504, minMillis: 340}
