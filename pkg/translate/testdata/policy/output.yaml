virtualHosts:
- name: mesh/cart.shop:80
  routes:
  - match:
      prefix: /
    name: shop/cart[default]
    route:
      cluster: shop/cart:80?lb=hash&connections=10&pending=20&requests=30&budget=25&minRetries=5&errors=3&interval=2000&ejection=9000&maxEjected=50
      hash_policy:
      - header:
          header_name: x-user
      idle_timeout: 0s
      timeout: 0s
clusters:
- alt_stat_name: shop/cart/80/~all
  circuit_breakers:
    thresholds:
    - max_connections: 10
      max_pending_requests: 20
      max_requests: 30
      max_retries: 2147483647
      retry_budget:
        budget_percent:
          value: 25
        min_retry_concurrency: 5
  common_lb_config:
    healthy_panic_threshold: {}
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  lb_policy: RING_HASH
  name: shop/cart:80?lb=hash&connections=10&pending=20&requests=30&budget=25&minRetries=5&errors=3&interval=2000&ejection=9000&maxEjected=50
  outlier_detection:
    always_eject_one_host: true
    base_ejection_time: 9s
    consecutive_5xx: 3
    enforcing_success_rate: 0
    interval: 2s
    max_ejection_percent: 50
  type: EDS
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
      common_http_protocol_options:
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
