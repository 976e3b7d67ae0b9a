# From VirtualService default/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: default
spec:
  routes:
  - matches:
    - path:
        exact: /a/1
      headers:
        x-team:
          exact: ops
    - path:
        prefix: /a
      method:
        exact: PUT
      headers:
        x-team:
          prefix: op
    to:
    - service: inside
    mirrors:
    - service: audit
    retry:
      attempts: 0
  - matches:
    - path:
        prefix: /b
    respond:
      status: 500
  - respond:
      status: 404
# input.yaml:9:45: warning[import-ignored]: VirtualService default/web: spec.http[0].mirrors[1]: no request is mirrored at 0%; leaving it out changes nothing
# input.yaml:11:36: error[import-unresolved]: VirtualService default/web: spec.http[1].delegate: the input has no VirtualService team/private without hosts that is exported to default, so the rule answers 500; add it with -f
# input.yaml:19:14: error[import-conflict]: VirtualService default/a: spec.http[1].match[0]: this match does not lie within those of VirtualService default/web, so Istio skips the rule and it is left out; narrow the match
# input.yaml:20:14: error[import-conflict]: VirtualService default/a: spec.http[2].match[0]: this match does not lie within those of VirtualService default/web, so Istio skips the rule and it is left out; narrow the match
# input.yaml:21:14: error[import-conflict]: VirtualService default/a: spec.http[3].match[0]: this match does not lie within those of VirtualService default/web, so Istio skips the rule and it is left out; narrow the match
# input.yaml:26:1: error[import-unresolved]: VirtualService team/private: spec: there are no hosts and nothing in the input that can see this object delegates to it, so the object is left out; add the root VirtualService with -f
# input.yaml:31:1: error[import-unresolved]: VirtualService default/orphan: spec: there are no hosts and nothing in the input that can see this object delegates to it, so the object is left out; add the root VirtualService with -f
