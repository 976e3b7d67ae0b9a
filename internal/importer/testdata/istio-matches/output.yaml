# From VirtualService shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: store
  namespace: shop
spec:
  routes:
  - name: staff
    matches:
    - path:
        prefix: /admin
      method:
        exact: POST
      headers:
        x-any: {}
        x-team:
          regexp: ops|dev
        x-trace: {}
        x-zone: {}
      notHeaders:
        x-guest:
          exact: "yes"
        x-zone:
          regexp: '[a-z]*'
      query:
        debug:
          regexp: ^$
    - path:
        regexp: (?i)/Login\.php
      method:
        regexp: get
      headers:
        host:
          prefix: web.
    - port: 8080
      from:
        service: probe
        stack: ops
        revision: v3
    to:
    - service: admin
      stack: ops
      port: 81
    retry:
      attempts: 0
  - respond:
      status: 404
---
# From VirtualService shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - name: staff
    matches:
    - path:
        prefix: /admin
      method:
        exact: POST
      headers:
        x-any: {}
        x-team:
          regexp: ops|dev
        x-trace: {}
        x-zone: {}
      notHeaders:
        x-guest:
          exact: "yes"
        x-zone:
          regexp: '[a-z]*'
      query:
        debug:
          regexp: ^$
    - path:
        regexp: (?i)/Login\.php
      method:
        regexp: get
      headers:
        host:
          prefix: web.
    - port: 8080
      from:
        service: probe
        stack: ops
        revision: v3
    to:
    - service: admin
      stack: ops
      port: 81
    retry:
      attempts: 0
  - respond:
      status: 404
