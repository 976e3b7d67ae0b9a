backends: [oven, "oven:gas", "oven:wood", "kiln", "kiln:hot", "kiln:undeclared", "grill", "grill:big", "grill:small", grill-small]
objects: |
  apiVersion: rio.cattle.io/v1beta1
  kind: Service
  metadata: {name: oven, namespace: rio}
  spec:
    revisions: {wood: {weight: 70}, gas: {weight: 70}}
  ---
  apiVersion: rio.cattle.io/v1beta1
  kind: Service
  metadata: {name: kiln, namespace: rio}
  spec:
    revisions: {hot: {weight: 20}}
  ---
  apiVersion: rio.cattle.io/v1beta1
  kind: Service
  metadata: {name: grill, namespace: rio}
  spec:
    revisions: {big: {weight: 60}, small: {promote: true}}
cases:
- {host: oven, requests: [{shares: {"oven:gas": 70, "oven:wood": 30}}]}
- {host: oven-wood, requests: [{shares: {"oven:wood": 100}}]}
- {host: kiln, requests: [{shares: {"kiln:hot": 20, kiln: 40, "kiln:undeclared": 40}}]}
- {host: grill, requests: [{shares: {"grill:small": 100}}]}
- {host: grill-small, requests: [{shares: {grill-small: 100}}]}
- host: menu
  routes:
  - {matches: [{path: {exact: /latest}}], to: [{service: oven, revision: latest}]}
  - {matches: [{path: {exact: /undeclared}}], to: [{service: kiln, revision: undeclared}]}
  - to: [{service: oven}, {service: grill}]
  requests:
  - {url: /latest, shares: {oven: 100}}
  - {url: /undeclared, status: 500}
  - {shares: {"oven:gas": 35, "oven:wood": 15, "grill:small": 50}}
