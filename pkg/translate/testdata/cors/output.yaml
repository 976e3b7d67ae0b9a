virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      prefix: /
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
    typed_per_filter_config:
      cors:
        '@type': type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
        allow_credentials: true
        allow_headers: x-tier
        allow_methods: GET,PUT
        allow_origin_string_match:
        - exact: https://shop.example
        expose_headers: etag
        max_age: "600"
