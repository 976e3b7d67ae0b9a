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
        early_header_mutation_extensions:
        - name: save_host
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
            mutations:
            - append:
                append_action: OVERWRITE_IF_EXISTS_OR_ADD
                header:
                  key: x-mesh-host
                  value: '%REQ(:AUTHORITY)%'
            - remove: x-mesh-dialled
        http_filters:
        - name: on_demand
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.on_demand.v3.OnDemand
        - name: upgrades
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
            abort:
              http_status: 403
              percentage:
                numerator: 100
            headers:
            - invert_match: true
              name: upgrade
              string_match:
                exact: websocket
                ignore_case: true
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
        local_reply_config:
          mappers:
          - filter:
              header_filter:
                header:
                  invert_match: true
                  name: upgrade
                  string_match:
                    exact: websocket
                    ignore_case: true
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: refused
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
          - body:
              inline_string: |
                this proxy has not called the host before, and no xds server sent its routes within 15s
            filter:
              response_flag_filter:
                flags:
                - SI
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: host-not-loaded
            status_code: 504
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
        rds:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          route_config_name: mesh
        scheme_header_transformation:
          scheme_to_overwrite: http
        server_header_transformation: PASS_THROUGH
        stat_prefix: proxy
        stream_idle_timeout: 15s
        upgrade_configs:
        - upgrade_type: websocket
    name: http
  name: proxy
- address:
    socket_address:
      address: 127.0.0.1
      port_value: 15006
  filter_chain_matcher:
    matcher_tree:
      custom_match:
        name: ranges
        typed_config:
          '@type': type.googleapis.com/xds.type.matcher.v3.IPMatcher
          range_matchers:
          - on_match:
              matcher:
                matcher_tree:
                  exact_match_map:
                    map:
                      "80":
                        matcher:
                          matcher_tree:
                            exact_match_map:
                              map:
                                10.96.0.11:
                                  action:
                                    name: chain
                                    typed_config:
                                      '@type': type.googleapis.com/google.protobuf.StringValue
                                      value: passthrough
                            input:
                              name: input
                              typed_config:
                                '@type': type.googleapis.com/envoy.extensions.matching.common_inputs.network.v3.DestinationIPInput
                          on_no_match:
                            action:
                              name: chain
                              typed_config:
                                '@type': type.googleapis.com/google.protobuf.StringValue
                                value: http
                  input:
                    name: input
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.matching.common_inputs.network.v3.DestinationPortInput
                on_no_match:
                  action:
                    name: chain
                    typed_config:
                      '@type': type.googleapis.com/google.protobuf.StringValue
                      value: passthrough
            ranges:
            - address_prefix: 10.96.0.0
              prefix_len: 16
      input:
        name: input
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.matching.common_inputs.network.v3.DestinationIPInput
    on_no_match:
      matcher:
        matcher_tree:
          exact_match_map:
            map:
              "15006":
                matcher:
                  matcher_tree:
                    exact_match_map:
                      map:
                        ::1:
                          action:
                            name: chain
                            typed_config:
                              '@type': type.googleapis.com/google.protobuf.StringValue
                              value: refuse
                        127.0.0.1:
                          action:
                            name: chain
                            typed_config:
                              '@type': type.googleapis.com/google.protobuf.StringValue
                              value: refuse
                    input:
                      name: input
                      typed_config:
                        '@type': type.googleapis.com/envoy.extensions.matching.common_inputs.network.v3.DestinationIPInput
                  on_no_match:
                    action:
                      name: chain
                      typed_config:
                        '@type': type.googleapis.com/google.protobuf.StringValue
                        value: passthrough
          input:
            name: input
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.matching.common_inputs.network.v3.DestinationPortInput
        on_no_match:
          action:
            name: chain
            typed_config:
              '@type': type.googleapis.com/google.protobuf.StringValue
              value: passthrough
  filter_chains:
  - filters:
    - name: passthrough
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
        cluster: passthrough
        idle_timeout: 0s
        stat_prefix: passthrough
    name: passthrough
  - filters:
    - name: http
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
        early_header_mutation_extensions:
        - name: save_host
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
            mutations:
            - append:
                append_action: OVERWRITE_IF_EXISTS_OR_ADD
                header:
                  key: x-mesh-host
                  value: '%REQ(:AUTHORITY)%'
            - append:
                append_action: OVERWRITE_IF_EXISTS_OR_ADD
                header:
                  key: x-mesh-dialled
                  value: '%DOWNSTREAM_LOCAL_ADDRESS%'
        http_filters:
        - name: by_address
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            clear_route_cache: true
            default_source_code:
              inline_string: function envoy_on_request(r) local h = r:headers(); h:replace(":authority",
                h:get("x-mesh-dialled") or "") end
        - name: on_demand
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.on_demand.v3.OnDemand
        - name: upgrades
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
            abort:
              http_status: 403
              percentage:
                numerator: 100
            headers:
            - invert_match: true
              name: upgrade
              string_match:
                exact: websocket
                ignore_case: true
        - name: restore_host
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            clear_route_cache: false
            default_source_code:
              inline_string: function envoy_on_request(r) local h = r:headers(); h:replace(":authority",
                h:get("x-mesh-host") or "") end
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
          default_host_for_http_10: localhost
          ignore_http_11_upgrade:
          - safe_regex:
              regex: (?i)TLS/.*|h2c
        http2_protocol_options:
          allow_connect: true
        local_reply_config:
          mappers:
          - filter:
              header_filter:
                header:
                  invert_match: true
                  name: upgrade
                  string_match:
                    exact: websocket
                    ignore_case: true
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: refused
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
          - body:
              inline_string: |
                this proxy has not called the host before, and no xds server sent its routes within 15s
            filter:
              response_flag_filter:
                flags:
                - SI
            headers_to_add:
            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-reason
                value: host-not-loaded
            status_code: 504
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
        rds:
          config_source:
            ads: {}
            initial_fetch_timeout: 0s
            resource_api_version: V3
          route_config_name: mesh
        scheme_header_transformation:
          scheme_to_overwrite: http
        server_header_transformation: PASS_THROUGH
        stat_prefix: capture
        stream_idle_timeout: 15s
        upgrade_configs:
        - upgrade_type: websocket
    name: http
  listener_filters:
  - name: original_dst
    typed_config:
      '@type': type.googleapis.com/envoy.extensions.filters.listener.original_dst.v3.OriginalDst
  name: capture
routes:
- name: mesh
  request_headers_to_remove:
  - x-mesh-dialled
  - x-mesh-host
  typed_per_filter_config:
    by_address:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    cors:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    fault:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    on_demand:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    restore_host:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    upgrades:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
  vhds:
    config_source:
      ads: {}
      initial_fetch_timeout: 0s
      resource_api_version: V3
virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      status: 404
    match:
      headers:
      - invert_match: true
        name: x-mesh-dialled
        string_match:
          exact: 10.96.0.10:80
      prefix: ""
    name: unknown-host
    response_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-mesh-reason
        value: unknown-host
    typed_per_filter_config:
      by_address:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      cors:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      fault:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      on_demand:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      restore_host:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      upgrades:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
  - match:
      headers:
      - name: x-mesh-host
        string_match:
          prefix: admin.
      prefix: /
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - match:
      prefix: /
    name: shop/web[default]
    route:
      cluster: shop/web:80
      idle_timeout: 0s
      timeout: 0s
