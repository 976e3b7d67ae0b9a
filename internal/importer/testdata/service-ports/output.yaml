# From VirtualService shop/all
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: headless
  namespace: shop
spec:
  routes:
  - respond:
      status: 503
---
# From VirtualService shop/all
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: mixed
  namespace: shop
spec:
  routes:
  - respond:
      status: 503
---
# From VirtualService shop/all
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: sole
  namespace: shop
spec:
  routes:
  - respond:
      status: 503
# input.yaml:20:11: warning[import-assumed]: VirtualService shop/all: spec.hosts[0]: Service shop/sole declares no protocol for port 7000, so these rules make it an HTTP port; set the port's appProtocol to http or grpc, or to tcp if it speaks neither
# input.yaml:20:17: error[import-differs]: VirtualService shop/all: spec.hosts[1]: Service shop/mixed declares no protocol for port 80, so a sidecar passes its traffic by these rules; set the port's appProtocol to http or grpc, or to tcp if it speaks neither
# input.yaml:20:24: error[import-differs]: VirtualService shop/all: spec.hosts[2]: Service shop/headless is headless, so a sidecar passes its traffic by these rules; give the Service a cluster IP
# input.yaml:20:34: error[import-unsupported]: VirtualService shop/all: spec.hosts[3]: "status.example.org" is outside the cluster and a RouteSet knows only Services, so the host is left out; calls to it go straight there; to give them rules, call it through a Service of type ExternalName
