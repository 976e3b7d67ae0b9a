# One object of each kind, which together set every key of Rio's format.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: full}
spec:
  stackName: "team:shop"
  spaceName: team
  routes:
  - matches:
    - path: {prefix: /cart}
      scheme: {exact: http}
      method: {regexp: GET|PUT}
      headers: {x-debug: {}}
      cookies: {beta: {exact: "1"}}
      port: 80
      from: {service: till, stack: shop, revision: v1}
    to: [{service: cart, stack: shop, revision: v2, port: 8080, weight: 0}, {service: cart}]
    rewrite: {host: cart.example, path: /}
    websocket: false
    addHeaders: [x-via=mesh]
    fault: {percentage: 5, delayMillis: 20, abort: {httpStatus: 503}}
    mirror: {service: audit, stack: shop, revision: v1, port: 80}
    timeoutMillis: 900
    retry: {attempts: 0, timeoutMillis: 300}
  - fault: {abort: {http2Status: CANCEL}}
  - fault: {abort: {grpcStatus: INTERNAL}}
  - redirect: {host: shop.example, path: /moved}
---
apiVersion: rio.cattle.io/v1beta1
kind: Service
metadata: {name: full}
spec:
  stackName: "team:shop"
  spaceName: team
  labels: {tier: front}
  metadata: {owner: team}
  scale: 3
  batchSize: 2
  updateOrder: start-first
  updateStrategy: on-delete
  deploymentStrategy: ordered
  hostname: cart
  global: true
  scheduling: {scheduler: packer, node: {nodeName: n1, requireAll: [a=b], requireAny: [c=d], preferred: [e=f]}}
  stopGracePeriod: 0
  restart: on-failure
  dns: [192.0.2.53]
  dnsOptions: ["ndots:1"]
  dnsSearch: [example]
  extraHosts: ["db:192.0.2.5"]
  globalPermissions: [{role: view, url: /healthz}]
  permissions: [{verbs: [get], apiGroup: apps, resource: deployments, name: cart}]
  net: host
  ipc: host
  pid: host
  privileged: true
  nanoCpus: "0.5"
  capAdd: [NET_ADMIN]
  capDrop: [CHOWN]
  command: [serve]
  defaultVolumeDriver: local
  entrypoint: [/cart]
  environment: [MODE=live]
  expose: [{name: web, port: 80, protocol: http, ip: 192.0.2.1, targetPort: 8080}]
  healthcheck: {test: [CMD, ok], intervalSeconds: 1, timeoutSeconds: 2, initialDelaySeconds: 3, healthyThreshold: 4, unhealthyThreshold: 5}
  readycheck: {}
  image: cart:1
  imagePullPolicy: never
  init: true
  memoryLimitBytes: 8589934592
  memoryReservationBytes: 1024
  stdinOpen: true
  ports: [{port: 443, targetPort: 8443}]
  readOnly: true
  tmpfs: [{sizeBytes: 64, readOnly: true, path: /run}]
  tty: true
  user: "10:10"
  volumes:
  - {kind: bind, source: /a, target: /b, readonly: true, bind: {propagation: rshared}}
  - {kind: volume, volume: {noCopy: true, driver: local, sizeInGb: 2, subPath: c}}
  volumesFrom: [logs]
  workingDir: /srv
  devices: [{onHost: /dev/a, inContainer: /dev/b, permissions: rw}]
  configs: [{source: conf, target: /etc/conf, uid: 1, gid: 2, mode: "0644"}]
  secrets: [{source: key, target: /etc/key, mode: "0400"}]
  sidekicks: {logs: {initContainer: true, image: logs:1}}
  revisions:
    v2: {weight: 10, promote: true, spec: {image: cart:2, metadata: {note: next}}, status: {scaleStatus: {ready: 1}}}
status:
  deploymentStatus: {observedGeneration: 2, replicas: 3}
  scaleStatus: {ready: 1, unavailable: 2, available: 3, updated: 4}
  conditions: [{type: Ready, status: "True", lastUpdateTime: today, lastTransitionTime: yesterday, reason: Up, message: It is up}]
---
apiVersion: rio.cattle.io/v1beta1
kind: Stack
metadata: {name: full}
spec:
  description: A shop
  template: "services: {}"
  additionalFiles: {a.conf: text}
  answers: {SIZE: "2"}
  disableMesh: true
  enableKubernetesResources: true
  questions:
  - {variable: SIZE, label: Size, description: How large, type: int, required: true, default: "1", group: main, minLength: 1, maxLength: 2,
     min: 1, max: 9, options: ["1"], validChars: "12", invalidChars: x, showIf: A=b, showSubquestionIf: "2", subquestions: [{variable: DEPTH}]}
status:
  conditions: [{type: Deployed, status: Unknown}]
---
apiVersion: rio.cattle.io/v1beta1
kind: Config
metadata: {name: full}
spec: {description: A file, content: YQ==, encoded: true, stackName: "team:shop", spaceName: team}
---
apiVersion: rio.cattle.io/v1beta1
kind: Volume
metadata: {name: full}
spec: {description: A disk, driver: local, template: true, sizeInGb: 5, accessMode: readOnlyMany, stackName: "team:shop", spaceName: team}
status:
  pvcStatus: {phase: Bound, capacity: {storage: 5Gi}}
  conditions: [{type: Ready, status: "False"}]
