backends: [live, shadow, audit, split, "split:next"]
objects: |
  apiVersion: v1
  kind: Service
  metadata: {name: down, namespace: mirrors}
  spec: {ports: [{name: http, port: 80}]}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: down, namespace: mirrors, labels: {kubernetes.io/service-name: down}}
  addressType: IPv4
  ports: [{name: http, port: 8080}]
  endpoints: [{addresses: [${refused}]}]
  ---
  apiVersion: rio.cattle.io/v1beta1
  kind: Service
  metadata: {name: split, namespace: mirrors}
  spec:
    revisions: {next: {weight: 70}}
cases:
- host: copies
  routes:
  - matches: [{path: {prefix: /edited}}]
    rewrite: {path: /inner, host: inner.test}
    addHeaders: [x-added=1]
    mirror: {service: shadow}
    to: &live [{service: live}]
  - matches: [{path: {prefix: /many}}]
    mirror: {service: shadow}
    mirrors: [{service: split, percentage: 0}, {service: audit}]
    to: *live
  - {matches: [{path: {prefix: /split}}], mirror: {service: split}, to: *live}
  - {mirror: {service: shadow}, to: *live}
  requests:
  - {url: "/order?k=v", method: POST, bodySize: 20000, to: live, host: copies.mirrors, tries: 1, mirrored: [shadow]}
  - {url: /edited/leaf, path: /inner/leaf, host: inner.test, sees: {x-added: "1"}, mirrored: [shadow]}
  - {url: /many, to: live, mirrored: [shadow, audit]}
  - {url: /split, to: live, mirrored: ["split:next"]}
  - {method: POST, bodySize: 4000000, to: live, mirrored: []}

- host: harmless
  routes:
  - {matches: [{path: {exact: /missing}}], mirror: {service: nobody}, to: *live}
  - {mirror: {service: down}, to: *live}
  requests:
  - {url: /missing, shares: {live: 100}}
  - {method: POST, bodySize: 20000, shares: {live: 100}}
