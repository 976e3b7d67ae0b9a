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
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      cors:
        '@type': type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
        allow_credentials: true
        allow_headers: x-tier
        allow_methods: GET,PUT
        allow_origin_string_match:
        - exact: https://shop.example
        expose_headers: etag
        max_age: "600"
