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
      fault:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      script:
        '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
        name: normalize
  - match:
      path: /slow
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          http_status: 502
          percentage:
            numerator: 2
        delay:
          fixed_delay: 0.250s
          percentage:
            denominator: MILLION
            numerator: 5000
  - match:
      grpc: {}
      prefix: /
    name: shop/web[1]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/pay:9000?http=2
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          grpc_status: 8
          percentage:
            numerator: 10
  - match:
      prefix: /
    name: shop/web[1]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/pay:9000?http=2
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          http_status: 429
          percentage:
            numerator: 10
