listeners:
- address:
    socket_address:
      address: 127.0.0.1
      port_value: 15001
  filter_chains:
  - filters:
    - name: http
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
        common_http_protocol_options:
          headers_with_underscores_action: REJECT_REQUEST
          idle_timeout: 3600s
        early_header_mutation_extensions:
        - name: outside
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
            mutations:
            - remove_on_match:
                key_matcher:
                  prefix: x-envoy-
            - remove: x-mirror
        http_filters:
        - name: cors
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
        - name: fault
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        - name: router
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
            suppress_envoy_headers: true
        http_protocol_options:
          accept_http_10: true
          allow_absolute_url: true
          ignore_http_11_upgrade:
          - safe_regex:
              regex: (?i)TLS/.*|h2c
        http2_protocol_options:
          allow_connect: true
          initial_connection_window_size: 1048576
          initial_stream_window_size: 65536
          max_concurrent_streams: 100
        internal_address_config:
          cidr_ranges:
          - address_prefix: 0.0.0.0
            prefix_len: 32
        local_reply_config:
          mappers:
          - filter:
              response_flag_filter:
                flags:
                - FI
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: fault
          - filter:
              response_flag_filter:
                flags:
                - UH
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: no-endpoints
          - filter:
              response_flag_filter:
                flags:
                - NC
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: unresolved-destination
          - filter:
              response_flag_filter:
                flags:
                - UT
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: timeout
          - filter:
              response_flag_filter:
                flags:
                - UO
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: overloaded
          - filter:
              response_flag_filter:
                flags:
                - UF
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: connect-failure
          - filter:
              response_flag_filter:
                flags:
                - UC
                - UR
                - LR
                - UPE
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: reset
          - filter:
              response_flag_filter:
                flags:
                - NR
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: unknown-host
          - filter:
              status_code_filter:
                comparison:
                  op: GE
                  value:
                    default_value: 400
            headers_to_add:
            - append_action: ADD_IF_ABSENT
              header:
                key: x-mesh-reason
                value: refused
        normalize_path: true
        path_with_escaped_slashes_action: REJECT_REQUEST
        rds:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          route_config_name: mesh
        request_headers_timeout: 30s
        scheme_header_transformation:
          scheme_to_overwrite: http
        server_header_transformation: PASS_THROUGH
        stat_prefix: http
        stream_idle_timeout: 300s
        upgrade_configs:
        - upgrade_type: websocket
        use_remote_address: true
    name: http
  name: http
  per_connection_buffer_limit_bytes: 32768
virtualHosts:
- domains:
  - shop.example
  - shop.example:*
  - shop.example.
  - shop.example.:*
  name: mesh/web.shop@80
  request_body_buffer_limit: "1048576"
  routes:
  - direct_response:
      body:
        inline_string: |
          the port in Host is not a number
      status: 400
    match:
      headers:
      - name: :authority
        string_match:
          safe_regex:
            regex: '[^:]*:[0-9]*[^0-9].*'
      prefix: ""
    name: bad-port
  - direct_response:
      body:
        inline_string: |
          the path holds a dot segment
      status: 400
    match:
      safe_regex:
        regex: .*/\.\.?;.*
    name: dot-segment
  - match:
      safe_regex:
        regex: .*//.*
    name: repeated-slashes
    redirect:
      regex_rewrite:
        pattern:
          regex: //+
        substitution: /
      response_code: PERMANENT_REDIRECT
  - match:
      headers:
      - name: :scheme
        string_match:
          exact: http
      - name: :authority
        string_match:
          safe_regex:
            regex: .*:.*
      prefix: /
    name: shop/web[0]
    redirect:
      port_redirect: 443
      scheme_redirect: https
  - match:
      headers:
      - name: :scheme
        string_match:
          exact: http
      prefix: /
    name: shop/web[0]
    redirect:
      scheme_redirect: https
  - match:
      prefix: /
    name: shop/web[1]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
