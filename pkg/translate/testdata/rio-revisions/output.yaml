virtualHosts:
- name: mesh/web-v2.shop:80
  routes:
  - match:
      prefix: /
    name: shop/web-v2[default]
    route:
      cluster: shop/web:80?rev=v2
      idle_timeout: 0s
      timeout: 0s
- name: mesh/web.shop:80
  routes:
  - match:
      prefix: /
    name: shop/web[default]
    route:
      idle_timeout: 0s
      timeout: 0s
      weighted_clusters:
        clusters:
        - name: shop/web:80?rev=latest
          weight: 70
        - name: shop/web:80?rev=v2
          weight: 30
endpoints:
- cluster_name: shop/web:80?rev=latest
  endpoints:
  - lb_endpoints:
    - endpoint:
        address:
          socket_address:
            address: 192.0.2.1
            port_value: 8080
    load_balancing_weight: 1
    locality: {}
- cluster_name: shop/web:80?rev=v2
  endpoints:
  - lb_endpoints:
    - endpoint:
        address:
          socket_address:
            address: 192.0.2.3
            port_value: 8080
    load_balancing_weight: 1
    locality: {}
