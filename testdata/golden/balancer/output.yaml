virtualHosts:
- name: mesh/pay.shop:9000
  routes:
  - match:
      prefix: /
    name: shop/pay[default]
    route:
      cluster: shop/pay:9000?http=2&lb=leastRequest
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
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  lb_policy: LEAST_REQUEST
  name: shop/pay:9000?http=2&lb=leastRequest
  type: EDS
  typed_extension_protocol_options:
    envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
      '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
      explicit_http_config:
        http2_protocol_options:
          allow_connect: true
