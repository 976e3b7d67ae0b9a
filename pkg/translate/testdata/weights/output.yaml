# error[unknown-service]: spec.routes[0].to[2]
virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      prefix: /
    name: shop/web[0]
    route:
      cluster_not_found_response_code: INTERNAL_SERVER_ERROR
      idle_timeout: 0s
      timeout: 0s
      weighted_clusters:
        clusters:
        - name: shop/cart:80?not=v2
          weight: 85
        - name: shop/cart:80?rev=v2
          weight: 10
        - name: unresolved
          weight: 5
clusters:
- alt_stat_name: shop/cart/80/~rest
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
  name: shop/cart:80?not=v2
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
- alt_stat_name: shop/cart/80/v2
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
  name: shop/cart:80?rev=v2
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
