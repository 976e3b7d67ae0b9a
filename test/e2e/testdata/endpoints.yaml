objects: |
  apiVersion: v1
  kind: List
  items:
  - {apiVersion: v1, kind: Service, metadata: {name: mixed, namespace: endpoints}, spec: &http {ports: [{name: http, port: 80}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: leaving, namespace: endpoints}, spec: *http}
  - {apiVersion: v1, kind: Service, metadata: {name: unready, namespace: endpoints}, spec: *http}
  - {apiVersion: v1, kind: Service, metadata: {name: twice, namespace: endpoints}, spec: *http}
  - {apiVersion: v1, kind: Service, metadata: {name: pods, namespace: endpoints}, spec: *http}
  - {apiVersion: v1, kind: Service, metadata: {name: headless, namespace: endpoints}, spec: {clusterIP: None, ports: [{name: http, port: 80}]}}
  - &slice
    apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    addressType: IPv4
    ports: [{name: metrics, port: 9090}, {name: http, port: 8080}]
    metadata: {name: mixed, namespace: endpoints, labels: {kubernetes.io/service-name: mixed}}
    endpoints:
    - {addresses: [${ready}], conditions: {ready: true}}
    - {addresses: [${starting}], conditions: {ready: false}}
    - {addresses: [${draining}], conditions: {ready: false, serving: true, terminating: true}}
  - <<: *slice
    metadata: {name: leaving, namespace: endpoints, labels: {kubernetes.io/service-name: leaving}}
    endpoints:
    - {addresses: [${starting}], conditions: {ready: false, serving: false, terminating: true}}
    - {addresses: [${draining}], conditions: {ready: false, serving: true, terminating: true}}
  - <<: *slice
    metadata: {name: unready, namespace: endpoints, labels: {kubernetes.io/service-name: unready}}
    endpoints: [{addresses: [${starting}], conditions: {ready: false}}]
  - <<: *slice
    metadata: {name: twice-1, namespace: endpoints, labels: {kubernetes.io/service-name: twice}}
    endpoints: [{addresses: [${one}, ${starting}]}, {addresses: [${two}]}]
  - <<: *slice
    metadata: {name: twice-2, namespace: endpoints, labels: {kubernetes.io/service-name: twice}}
    endpoints: [{addresses: [${one}]}, {addresses: [${three}]}]
  - <<: *slice
    metadata: {name: headless, namespace: endpoints, labels: {kubernetes.io/service-name: headless}}
    endpoints: [{addresses: [${one}]}]
  - <<: *slice
    metadata: {name: pods, namespace: endpoints, labels: {kubernetes.io/service-name: pods, version: slice}}
    endpoints:
    - {addresses: [${one}], targetRef: {kind: Pod, namespace: endpoints, name: one}}
    - {addresses: [${two}], targetRef: {kind: Pod, namespace: endpoints, name: two}}
    - {addresses: [${three}], targetRef: {kind: Pod, namespace: endpoints, name: three}}
    - {addresses: [${plain}], targetRef: {kind: Pod, namespace: endpoints, name: plain}}
    - {addresses: [${starting}], targetRef: {kind: Pod, namespace: endpoints, name: unseen}}
    - {addresses: [${ready}]}
  - {apiVersion: v1, kind: Pod, metadata: {name: one, namespace: endpoints, labels: {rio.cattle.io/revision: a, version: b}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: two, namespace: endpoints, labels: {version: b, app.kubernetes.io/version: c}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: three, namespace: endpoints, labels: {app.kubernetes.io/version: c}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: plain, namespace: endpoints}}
cases:
- {host: mixed, requests: [{shares: {ready: 100}}]}
- {host: leaving, requests: [{shares: {draining: 100}}]}
- {host: unready, requests: [{status: 503, tries: 0}]}
- {host: twice, requests: [{shares: {one: 33.3, two: 33.3, three: 33.3}}]}
- {host: headless, requests: [{to: one}]}
- host: pods
  routes:
  - {matches: [{path: {exact: /a}}], to: [{revision: a}]}
  - {matches: [{path: {exact: /b}}], to: [{revision: b}]}
  - {matches: [{path: {exact: /c}}], to: [{revision: c}]}
  - {matches: [{path: {exact: /latest}}], to: [{revision: latest}]}
  - {matches: [{path: {exact: /slice}}], to: [{revision: slice}]}
  requests:
  - {url: /a, shares: {one: 100}}
  - {url: /b, shares: {two: 100}}
  - {url: /c, shares: {three: 100}}
  - {url: /latest, shares: {plain: 100}}
  - {url: /slice, shares: {ready: 100}}
