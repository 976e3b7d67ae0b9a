# error[unknown-service]: spec.rules[0].backendRefs[2]
virtualHosts:
- name: mesh/cart.shop:80
  routes:
  - match:
      prefix: /
    name: shop/cart[0]
    route:
      cluster_not_found_response_code: INTERNAL_SERVER_ERROR
      idle_timeout: 0s
      timeout: 0s
      weighted_clusters:
        clusters:
        - name: shop/cart:80
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-side
              value: stable
          weight: 80
        - name: shop/cart:80
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-side
              value: canary
          weight: 10
        - name: unresolved
          request_headers_to_add:
          - append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-side
              value: stable
          weight: 10
