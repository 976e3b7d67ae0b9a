# A sidecar that starts from the files in bootstrap-0.1, which version 0.1 wrote, as one that is running during an upgrade did.
apiVersion: v1
kind: Pod
metadata: {name: old-bootstrap}
spec:
  terminationGracePeriodSeconds: 1
  initContainers:
  - name: copy
    image: registry.example/xds:1
    command: [sh, -c, cp /old/* /var/run/xds/proxy]
    volumeMounts: [{name: old, mountPath: /old}, {name: proxy, mountPath: /var/run/xds/proxy}]
  - name: xds-proxy
    image: envoyproxy/envoy:distroless
    args: [--config-path, /var/run/xds/proxy/envoy.json, --concurrency, "1", --disable-hot-restart, --log-level, warn]
    restartPolicy: Always
    startupProbe: {httpGet: {path: /ready, port: 15021}, periodSeconds: 1, failureThreshold: 600}
    securityContext: {runAsUser: 64337}
    volumeMounts: [{name: token, mountPath: /var/run/xds/token}, {name: proxy, mountPath: /var/run/xds/proxy}]
  - name: xds-capture
    image: registry.example/xds:1
    args: [capture]
    securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN]}}
  containers:
  - {name: app, image: "registry.example/app:1", args: [serve]}
  volumes:
  - {name: proxy, emptyDir: {}}
  - {name: old, projected: {sources: [{configMap: {name: bootstrap}}, {configMap: {name: xds-ca}}]}}
  - {name: token, projected: {sources: [{serviceAccountToken: {audience: xds, path: token}}]}}
