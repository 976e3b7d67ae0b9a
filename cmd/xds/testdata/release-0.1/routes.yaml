# The rules for the host "web". The first rule that matches takes the request.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web, namespace: shop}
spec:
  routes:
  - name: moved
    matches:
    - path: {segmentPrefix: /basket}
    redirect: {prefix: /cart}

  - name: cart
    matches:
    - path: {segmentPrefix: /cart}
    rewrite: {path: /}
    to:
    - service: cart

  - name: testers
    matches:
    - headers:
        x-tester: {exact: "yes"}
    to:
    - {service: web, revision: v2}

  - name: canary
    to:
    - {service: web, revision: v1, weight: 90}
    - {service: web, revision: v2, weight: 10}
---
# A drill: callers that send x-drill see the cart fail slowly. All others reach the Service as usual.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: cart, namespace: shop}
spec:
  routes:
  - name: drill
    matches:
    - headers:
        x-drill: {}
    fault:
      percentage: 100
      delayMillis: 500
      abort: {httpStatus: 503}
