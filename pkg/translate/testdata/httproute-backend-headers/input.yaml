# Envoy would edit for the route after the share, so each share makes the rule's edits too.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cart}
spec:
  parentRefs: [{group: "", kind: Service, name: cart}]
  rules:
  - filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Side, value: stable}]}}]
    backendRefs:
    - {name: cart, port: 80, weight: 8}
    - name: cart
      port: 80
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Side, value: canary}]}}]
    - {name: absent, port: 80}
