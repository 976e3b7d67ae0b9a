virtualHosts:
- name: mesh/web.shop:80
  request_body_buffer_limit: "1048576"
  request_headers_to_add:
  - append_action: OVERWRITE_IF_EXISTS
    header:
      key: upgrade
      value: '%REQ(x-mesh-upgrade)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: connection
      value: '%REQ(x-mesh-connection)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: x-envoy-retry-on
      value: '%FILTER_STATE(mesh.opened:PLAIN)%'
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
