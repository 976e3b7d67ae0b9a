virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      path: /slow
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          http_status: 502
          percentage:
            numerator: 2
        delay:
          fixed_delay: 0.250s
          percentage:
            denominator: MILLION
            numerator: 5000
  - match:
      grpc: {}
      prefix: /
    name: shop/web[1]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/pay:9000?http=2
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          grpc_status: 8
          percentage:
            numerator: 10
  - match:
      prefix: /
    name: shop/web[1]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/pay:9000?http=2
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      fault:
        '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
        abort:
          http_status: 429
          percentage:
            numerator: 10
