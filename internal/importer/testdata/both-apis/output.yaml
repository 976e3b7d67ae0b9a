# From VirtualService default/web
# From HTTPRoute default/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: default
spec:
  routes:
  - matches:
    - port: 80
    to:
    - service: new
      port: 80
  - to:
    - service: old
    retry:
      attempts: 0
# input.yaml:4:16: error[import-conflict]: VirtualService default/web: spec.hosts[0]: HTTPRoute default/web is for this host too and neither API says which wins, so one of them loses the ports and callers that they share; import one of them
