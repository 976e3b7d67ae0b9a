virtualHosts:
- name: mesh/pay.shop:9000
  routes:
  - match:
      prefix: /
    name: shop/pay[default]
    route:
      cluster: shop/pay:9000?lb=leastRequest
      idle_timeout: 0s
      timeout: 0s
clusters:
- alt_stat_name: shop/pay/9000/~all
  circuit_breakers:
    thresholds:
    - max_connections: 2147483647
      max_pending_requests: 2147483647
      max_requests: 2147483647
      max_retries: 2147483647
  connection_pool_per_downstream_connection: true
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  lb_policy: LEAST_REQUEST
  name: shop/pay:9000?lb=leastRequest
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
