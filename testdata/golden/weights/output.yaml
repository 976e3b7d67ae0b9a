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
  eds_cluster_config:
    eds_config:
      ads: {}
      initial_fetch_timeout: 5s
      resource_api_version: V3
  name: shop/cart:80?not=v2
  type: EDS
- alt_stat_name: shop/cart/80/v2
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
  name: shop/cart:80?rev=v2
  type: EDS
