virtualHosts:
- name: mesh/till.shop:80
  routes:
  - match:
      prefix: /
    name: shop/till[default]
    route:
      cluster: shop/till:80?affinity=ip&fallback=ip
      hash_policy:
      - connection_properties:
          source_ip: true
      idle_timeout: 0s
      retry_policy:
        num_retries: 2
        retry_back_off:
          base_interval: 0.001s
          max_interval: 0.001s
        retry_on: connect-failure,refused-stream,reset-before-request
        retry_priority:
          name: previous_priorities
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
            update_frequency: 1
      timeout: 0s
clusters:
- alt_stat_name: shop/till/80/~all
  circuit_breakers:
    thresholds:
    - max_connections: 2147483647
      max_pending_requests: 2147483647
      max_requests: 2147483647
      max_retries: 2147483647
  connect_timeout: 1.500s
  connection_pool_per_downstream_connection: true
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  lb_policy: RING_HASH
  name: shop/till:80?affinity=ip&fallback=ip
  outlier_detection:
    consecutive_local_origin_failure: 2
    enforcing_consecutive_5xx: 0
    enforcing_local_origin_success_rate: 0
    enforcing_success_rate: 0
    max_ejection_percent: 100
    split_external_local_origin_errors: true
  type: EDS
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
      common_http_protocol_options:
        idle_timeout: 4s
        max_headers_count: 10000
        max_response_headers_kb: 1024
      use_downstream_protocol_config:
        http_protocol_options:
          allow_chunked_length: true
          enable_trailers: true
          header_key_format:
            stateful_formatter:
              name: preserve_case
              typed_config:
                '@type': type.googleapis.com/envoy.extensions.http.header_formatters.preserve_case.v3.PreserveCaseFormatterConfig
                forward_reason_phrase: true
        http2_protocol_options:
          allow_connect: true
          initial_connection_window_size: 2147483647
          initial_stream_window_size: 262144
          max_concurrent_streams: 100
          max_header_field_size_kb: 256
          max_outbound_control_frames: 2147483647
          max_outbound_frames: 2147483647
          override_stream_error_on_invalid_http_message: true
  upstream_connection_options:
    tcp_keepalive:
      keepalive_interval: 5
      keepalive_probes: 9
      keepalive_time: 15
endpoints:
- cluster_name: shop/till:80?affinity=ip&fallback=ip
  endpoints:
  - lb_endpoints:
    - endpoint:
        address:
          socket_address:
            address: 192.0.2.1
            port_value: 8080
    load_balancing_weight: 1
    locality: {}
  - lb_endpoints:
    - endpoint:
        address:
          socket_address:
            address: 10.96.9.9
            port_value: 80
    load_balancing_weight: 1
    locality: {}
    priority: 1
