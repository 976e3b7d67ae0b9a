virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      prefix: /
    name: shop/web[0]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-tier
        value: gold
    - header:
        key: x-off
        value: 50%%
    - header:
        key: x-empty
      keep_empty_value: true
    request_headers_to_remove:
    - cookie
    response_headers_to_add:
    - header:
        key: vary
        value: x-tier
    response_headers_to_remove:
    - server
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
