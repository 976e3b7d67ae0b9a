# From HTTPRoute other/stranger
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: other-example-com
  namespace: other
  annotations:
    rio.cattle.io/publicDomain: other.example.com
spec:
  routes:
  - to:
    - service: web
      port: 80
---
# From HTTPRoute shop/site
# From HTTPRoute shop/upgrade
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: shop-example-com
  namespace: shop
  annotations:
    rio.cattle.io/publicDomain: shop.example.com,www.example.com
spec:
  routes:
  - matches:
    - path:
        segmentPrefix: /granted
      scheme:
        exact: https
    to:
    - service: blog
      stack: press
      port: 80
  - matches:
    - path:
        segmentPrefix: /refused
      scheme:
        exact: https
    respond:
      status: 500
  - matches:
    - path:
        segmentPrefix: /web
      scheme:
        exact: https
    to:
    - service: web
      port: 80
  - matches:
    - scheme:
        exact: https
    respond:
      status: 404
  - matches:
    - scheme:
        exact: http
    redirect:
      scheme: https
      code: 302
---
# From HTTPRoute shop/upgrade
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: upgrade-gateway
  namespace: shop
spec:
  routes:
  - matches:
    - scheme:
        exact: http
    redirect:
      scheme: https
      code: 302
# input.yaml:8:74: error[import-unsupported]: Gateway shop/edge: spec.listeners[1].tls: a RouteSet holds no certificates or TLS settings, so they are left out; give the gateway the TLS Secret for the domain
# input.yaml:13:1: error[import-unsupported]: HTTPRoute shop/upgrade: spec.hostnames: a RouteSet is published under whole host names and "*.example.com" is not one, so the RouteSet for it is not published; list the names, here or in the RouteSet's annotation rio.cattle.io/publicDomain
# input.yaml:22:50: warning[import-ignored]: HTTPRoute shop/site: spec.hostnames[2]: a Gateway of the route does not accept this name; leaving it out there changes nothing
# input.yaml:25:5: error[import-differs]: HTTPRoute shop/site: spec.rules[1]: a RouteSet published from shop reaches press/blog only if that opts in; make it opt in before you switch
# input.yaml:26:73: error[import-unresolved]: HTTPRoute shop/site: spec.rules[2].backendRefs[0].namespace: no ReferenceGrant in the input lets a Gateway's route reach press/drafts, so the rule answers 500; add the ReferenceGrant with -f
# input.yaml:39:16: error[import-unresolved]: HTTPRoute other/stranger: spec.parentRefs[0]: no listener of the Gateway that carries over admits this route's namespace, kind and host names, so it is not published; check the listeners, and add with -f any Namespace that they select by label
# input.yaml:39:47: warning[import-assumed]: HTTPRoute other/stranger: spec.parentRefs[1]: Gateway other/absent is not in the input, so the rules are published for all their host names, over HTTP and HTTPS; add the Gateway with -f to keep its limits
