# invalid[bad-regexp]: spec.routes[0].matches[0].headers[x-a].regexp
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
  - direct_response:
      body:
        inline_string: |
          the path holds a hidden dot segment or a bad escape
      status: 400
    match:
      safe_regex:
        regex: \C*(?:(^|/|%2[Ff]|%5[Cc])(\.|%2[Ee]){1,2}($|[/;]|%2[Ff]|%3[Bb]|%5[Cc])|%(2[DEde]|3[0-9]|[46][1-9A-Fa-f]|[57][0-9Aa]|5[Ff]|7[Ee])|[^!-~]|["<>\\^{|}\x60]|%00)\C*
    name: bad-path
    typed_per_filter_config:
      script:
        '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
        name: normalize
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
