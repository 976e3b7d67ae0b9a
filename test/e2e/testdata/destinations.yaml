backends: [red, blue, green, "paint:v1", "paint:v2", "ink:v1", "ink:v2", "ink:v3"]
objects: |
  apiVersion: v1
  kind: Service
  metadata: {name: empty, namespace: destinations}
  spec: {ports: [{name: http, port: 80}]}
cases:
- host: equal
  routes: [{to: [{service: red}, {service: blue}, {service: green}]}]
  requests: [{shares: {red: 33.3, blue: 33.3, green: 33.3}}]

- host: rest
  routes: [{to: [{service: red}, {service: blue, weight: 20}]}]
  requests: [{shares: {red: 80, blue: 20}}]

- host: relative
  routes: [{to: [{service: red, weight: 1}, {service: blue, weight: 4}, {service: green, weight: 0}]}]
  requests: [{shares: {red: 20, blue: 80}}]

- host: nothing-left
  routes: [{to: [{service: red, weight: 100}, {service: blue}]}]
  requests: [{shares: {red: 100}}]

- host: paint
  routes:
  - {matches: [{path: {exact: /second}}], to: [{revision: v2}]}
  - {matches: [{path: {exact: /canary}}], to: [{service: paint}, {service: paint, revision: v2, weight: 15}]}
  - {matches: [{path: {exact: /shadow}}], mirror: {service: paint, revision: v2}}
  - {matches: [{path: {exact: /gone}}], to: [{revision: v9}]}
  - {matches: [{path: {exact: /own}}], addHeaders: [x-own=1]}
  requests:
  - {url: /second, shares: {"paint:v2": 100}}
  - {url: /canary, shares: {"paint:v1": 85, "paint:v2": 15}}
  - {url: /shadow, shares: {"paint:v1": 100}}
  - {url: /shadow, mirrored: ["paint:v2"]}
  - {url: /gone, status: 503}
  - {url: /own, sees: {x-own: "1"}}
  - {shares: {"paint:v1": 50, "paint:v2": 50}}

- host: other-stack
  routes: [{to: [{service: atlas, stack: names}]}]
  requests: [{to: atlas, host: other-stack.destinations}]

- host: unresolved
  routes:
  - {matches: [{path: {exact: /share}}], to: [{service: red, weight: 70}, {service: purple, weight: 30}]}
  - {matches: [{path: {exact: /service}}], to: [{service: purple}]}
  - {matches: [{path: {exact: /port}}], to: [{service: red, port: 81}]}
  - {matches: [{path: {exact: /routeset}}], to: [{service: equal}]}
  - {matches: [{path: {exact: /empty}}], to: [{service: empty}]}
  - {matches: [{path: {exact: /half}}], to: [{service: red}, {service: empty}], retry: {attempts: 0}}
  - to: [{service: green}]
  requests:
  - {url: /share, shares: {red: 70, "500": 30}}
  - {url: /service, status: 500, tries: 0}
  - {url: /port, status: 500}
  - {url: /routeset, status: 500}
  - {url: /empty, status: 503, tries: 0}
  - {url: /half, shares: {red: 50, "503": 50}}
  - {to: green}

- host: ink
  policy: {loadBalancer: random}
  requests: [{shares: {"ink:v1": 33.3, "ink:v2": 33.3, "ink:v3": 33.3}}]
