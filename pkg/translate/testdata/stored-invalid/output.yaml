# invalid[bad-regexp]: spec.routes[0].matches[0].headers[x-a].regexp
virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      body:
        inline_string: |
          the rule for this request is invalid
      status: 500
    match:
      prefix: /a
    name: shop/web[0]
    response_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-mesh-reason
        value: invalid-rule
  - match:
      prefix: /
    name: shop/web[1]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
