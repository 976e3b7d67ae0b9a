virtualHosts:
- name: mesh/web-v2.shop:80
  request_body_buffer_limit: "1048576"
  request_headers_to_add:
  - append_action: OVERWRITE_IF_EXISTS
    header:
      key: upgrade
      value: '%REQ(x-mesh-upgrade)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: connection
      value: '%REQ(x-mesh-connection)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: x-envoy-retry-on
      value: '%FILTER_STATE(mesh.opened:PLAIN)%'
  routes:
  - match:
      prefix: /
    name: shop/web-v2[default]
    route:
      cluster: shop/web:80?rev=v2
      idle_timeout: 0s
      timeout: 0s
- name: mesh/web.shop:80
  request_body_buffer_limit: "1048576"
  request_headers_to_add:
  - append_action: OVERWRITE_IF_EXISTS
    header:
      key: upgrade
      value: '%REQ(x-mesh-upgrade)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: connection
      value: '%REQ(x-mesh-connection)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: x-envoy-retry-on
      value: '%FILTER_STATE(mesh.opened:PLAIN)%'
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
