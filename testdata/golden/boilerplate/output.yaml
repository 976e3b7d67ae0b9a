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
        access_log:
        - filter:
            or_filter:
              filters:
              - response_flag_filter: {}
              - status_code_filter:
                  comparison:
                    op: GE
                    value:
                      default_value: 500
              - and_filter:
                  filters:
                  - header_filter:
                      header:
                        name: content-type
                        string_match:
                          safe_regex:
                            regex: application/grpc(\+.*)?
                  - grpc_status_filter:
                      statuses:
                      - UNKNOWN
                      - DEADLINE_EXCEEDED
                      - UNIMPLEMENTED
                      - INTERNAL
                      - UNAVAILABLE
                      - DATA_LOSS
          name: stdout
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
            log_format:
              json_format:
                attempts: '%UPSTREAM_REQUEST_ATTEMPT_COUNT%'
                client: '%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%'
                destination: '%UPSTREAM_CLUSTER%'
                details: '%RESPONSE_CODE_DETAILS%'
                endpoint: '%UPSTREAM_HOST%'
                flags: '%RESPONSE_FLAGS%'
                grpcStatus: '%GRPC_STATUS(SNAKE_STRING)%'
                host: '%REQ(:AUTHORITY)%'
                method: '%REQ(:METHOD)%'
                millis: '%DURATION%'
                path: '%PATH(NQ:PATH)%'
                reason: '%RESP(x-mesh-reason)%'
                requestId: '%REQ(x-request-id)%'
                rule: '%ROUTE_NAME%'
                status: '%RESPONSE_CODE%'
                time: '%START_TIME%'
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
routes:
- name: mesh
  typed_per_filter_config:
    cors:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    fault:
      '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
      disabled: true
    on_demand:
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
- domains:
  - web.shop
  - web.shop:80
  - web.shop.
  - web.shop.:80
  - web.shop.svc
  - web.shop.svc:80
  - web.shop.svc.
  - web.shop.svc.:80
  - web.shop.svc.cluster.local
  - web.shop.svc.cluster.local:80
  - web.shop.svc.cluster.local.
  - web.shop.svc.cluster.local.:80
  - web
  - web:80
  - web.
  - web.:80
  name: mesh/web.shop:80
  retry_policy:
    host_selection_retry_max_attempts: "10"
    num_retries: 2
    retry_host_predicate:
    - name: previous_hosts
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
    retry_on: connect-failure,refused-stream,reset-before-request
  routes:
  - match:
      prefix: /
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
clusters:
- alt_stat_name: shop/cart/80/~all
  circuit_breakers:
    thresholds:
    - max_connections: 2147483647
      max_pending_requests: 2147483647
      max_requests: 2147483647
      max_retries: 2147483647
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  name: shop/cart:80
  type: EDS
