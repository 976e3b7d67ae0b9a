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
