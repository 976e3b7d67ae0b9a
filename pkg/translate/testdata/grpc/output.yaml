listeners:
- api_listener:
    api_listener:
      '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
      http_filters:
      - name: fault
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
      - name: router
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          suppress_envoy_headers: true
      rds:
        config_source:
          ads: {}
          resource_api_version: V3
        route_config_name: mesh/pay.shop:9000
      stat_prefix: grpc
  name: pay.shop:9000
routes:
- name: mesh/pay.shop:9000
  virtual_hosts:
  - domains:
    - '*'
    name: mesh/pay.shop:9000
    routes:
    - match:
        path: /shop.Pay
      name: shop/pay[1]
      route:
        max_stream_duration:
          max_stream_duration: 0.900s
        retry_policy:
          num_retries: 2
          retry_back_off:
            base_interval: 0.025s
          retry_on: unavailable
        weighted_clusters:
          clusters:
          - name: shop/pay:9000?rev=v1
            weight: 80
          - name: shop/pay:9000?rev=v2
            weight: 20
    - match:
        prefix: /shop.Pay/
      name: shop/pay[1]
      route:
        max_stream_duration:
          max_stream_duration: 0.900s
        retry_policy:
          num_retries: 2
          retry_back_off:
            base_interval: 0.025s
          retry_on: unavailable
        weighted_clusters:
          clusters:
          - name: shop/pay:9000?rev=v1
            weight: 80
          - name: shop/pay:9000?rev=v2
            weight: 20
    - match:
        prefix: ""
      name: shop/pay[default]
      route:
        cluster: shop/pay:9000
clusters:
- circuit_breakers:
    thresholds:
    - max_requests: 2147483647
  eds_cluster_config:
    eds_config:
      ads: {}
      resource_api_version: V3
  name: shop/pay:9000
  type: EDS
- circuit_breakers:
    thresholds:
    - max_requests: 2147483647
  eds_cluster_config:
    eds_config:
      ads: {}
      resource_api_version: V3
  name: shop/pay:9000?rev=beta
  type: EDS
- circuit_breakers:
    thresholds:
    - max_requests: 2147483647
  eds_cluster_config:
    eds_config:
      ads: {}
      resource_api_version: V3
  name: shop/pay:9000?rev=v1
  type: EDS
- circuit_breakers:
    thresholds:
    - max_requests: 2147483647
  eds_cluster_config:
    eds_config:
      ads: {}
      resource_api_version: V3
  name: shop/pay:9000?rev=v2
  type: EDS
