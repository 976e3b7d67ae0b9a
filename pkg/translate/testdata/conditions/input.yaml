# Conditions on the request.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - matches:
    - method: {exact: put}
      headers: {X-Tier: {prefix: gold}, Host: {exact: web.shop}, x-debug: {}}
      notHeaders: {x-bot: {}, x-region: {exact: eu}}
      cookies: {beta: {}, user: {regexp: "a.*"}}
      query: {page: {exact: "2"}, preview: {}}
    to: [{service: cart}]
