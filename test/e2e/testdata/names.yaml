backends: [atlas]
objects: |
  apiVersion: v1
  kind: Service
  metadata: {name: globe, namespace: names}
  spec:
    clusterIP: 10.96.7.1
    ports:
    - {name: http-main, port: 80}
    - {name: grpc-api, port: 81}
    - {name: http-newer, port: 82, appProtocol: kubernetes.io/h2c}
    - {name: other, port: 83}
    - {name: redis, port: 84}
  ---
  apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: globe, namespace: names, labels: {kubernetes.io/service-name: globe}}
  addressType: IPv4
  ports: [{name: http-main, port: 8080}, {name: grpc-api, port: 8080}, {name: http-newer, port: 8080}, {name: other, port: 8080}, {name: redis, port: 8080}]
  endpoints: [{addresses: [${globe}]}]
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: nickname, namespace: names}
  spec: {type: ExternalName, externalName: atlas.names.svc.cluster.local}
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: abroad, namespace: names}
  spec: {type: ExternalName, externalName: localhost, ports: [{name: http, port: 80}]}
cases:
- host: atlas
  requests:
  - {url: "http://atlas.names/", to: atlas, host: atlas.names}
  - {url: "http://atlas.names.svc/", to: atlas}
  - {url: "http://atlas.names.svc.cluster.local:80/", to: atlas, host: "atlas.names.svc.cluster.local:80"}
  - {url: "http://ATLAS.Names/", to: atlas, host: ATLAS.Names}
  - {url: "http://atlas.names.svc.cluster.local./", to: atlas, host: atlas.names.svc.cluster.local.}
  - {url: "http://atlas.names.:80/", to: atlas}
  - {url: "http://atlas.names/page?n=1", absolute: true, to: atlas, host: atlas.names, path: "/page?n=1"}
  - {url: "http://atlas.names/", http2: true, to: atlas, proto: HTTP/2.0}
  - {url: "http://atlas/", from: "names/kiosk:v2", to: atlas, host: atlas}
  - {url: "http://atlas/", status: 404}
  - {url: "http://atlas.names:81/", status: 404}
  - {url: "http://nobody.names/", status: 404}

- host: globe
  requests:
  - {url: "http://10.96.7.1/", to: globe, host: 10.96.7.1}
  - {url: "http://10.96.7.1:81/", http2: true, to: globe, proto: HTTP/2.0}
  - {url: ":80/", proto: HTTP/1.1}
  - {url: ":81/", proto: HTTP/1.1}
  - {url: ":82/", proto: HTTP/2.0}
  - {url: ":83/", proto: HTTP/1.1}
  - {url: ":83/", http2: true, proto: HTTP/2.0}
  - {url: ":84/", status: 404, tries: 0}

- host: ports
  routes:
  - {matches: [{path: {exact: /chosen}}], to: [{service: globe, port: 82}]}
  - {matches: [{path: {exact: /opaque}}], to: [{service: globe, port: 84}]}
  - {matches: [{path: {exact: /pods}}], to: [{service: globe, port: 8080}]}
  - {matches: [{path: {exact: /only}}], to: [{service: atlas}]}
  - {matches: [{port: 81}, {port: 9000}], to: [{service: globe}]}
  requests:
  - {url: /chosen, to: globe, proto: HTTP/2.0}
  - {url: /opaque, status: 500, tries: 0}
  - {url: /pods, status: 500}
  - {url: ":9000/only", to: atlas}
  - {url: ":81/", to: globe, proto: HTTP/2.0}
  - {url: ":9000/", to: globe, proto: HTTP/1.1}

- host: nickname
  requests:
  - {to: atlas, host: nickname.names}

- host: external
  routes:
  - {matches: [{path: {exact: /alias}}], to: [{service: nickname}]}
  - to: [{service: abroad}]
  requests:
  - {url: /alias, to: atlas}
  - {status: 500}
