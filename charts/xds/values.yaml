# The image of the Dockerfile. It runs the server, and sets up sidecars and gateways.
image: ghcr.io/routeset/xds:latest
envoyImage: envoyproxy/envoy:distroless-v1.40.2
imagePullSecrets: []

replicas: 2
# The namespaces to watch. Empty means all.
namespaces: []
# The ranges of cluster IPs. Empty means the cluster's own. It excludes `namespaces`.
serviceCIDRs: []
clusterDomain: cluster.local
# How long a replica that is stopping takes to hand its proxies over.
drainSeconds: 20
# A ConfigMap in the release's namespace, whose ca.crt vouches for client certificates.
clientCAConfigMap: ""
# Further flags for `xds serve`.
extraArgs: []

resources:
  requests: {cpu: 100m, memory: 128Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

injection:
  # Adds the sidecar to new Pods in namespaces labelled rio.cattle.io/inject=enabled.
  enabled: false

gateway:
  enabled: false
  replicas: 2
  # Publishes the ports of Rio Services as SERVICE.NAMESPACE.DOMAIN.
  domain: ""
  # The domains that each namespace may claim, such as {shop: [shop.example.com, "*.shop.example.com"]}.
  allow: {}
  # The namespace whose kubernetes.io/tls Secrets the gateway presents. Empty means no HTTPS.
  # The server can read every Secret there, so give them a namespace of their own.
  secretsNamespace: ""
  workers: 2
  service:
    type: LoadBalancer
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
