virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      grpc: {}
      headers:
      - name: te
        present_match: true
      - name: content-length
        range_match:
          end: "9223372036854775807"
          start: "1048577"
      prefix: /
    name: shop/web[0]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/cart:80?not=next
      idle_timeout: 0s
      timeout: 0s
  - match:
      grpc: {}
      headers:
      - name: te
        present_match: true
      prefix: /
    name: shop/web[0]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/cart:80?not=next
      idle_timeout: 0s
      request_mirror_policies:
      - cluster: shop/cart:80?rev=next&http=2
        disable_shadow_host_suffix_append: true
        request_headers_mutations:
        - append:
            append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-mirror
              value: "true"
      - cluster: shop/pay:9000?http=2
        disable_shadow_host_suffix_append: true
        request_headers_mutations:
        - append:
            append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-mirror
              value: "true"
        runtime_fraction:
          default_value:
            denominator: MILLION
            numerator: 25000
      timeout: 0s
  - match:
      headers:
      - name: content-length
        range_match:
          end: "9223372036854775807"
          start: "1048577"
      prefix: /
    name: shop/web[0]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/cart:80?not=next
      idle_timeout: 0s
      timeout: 0s
  - match:
      prefix: /
    name: shop/web[0]
    request_headers_to_remove:
    - x-mesh-connection
    route:
      cluster: shop/cart:80?not=next
      idle_timeout: 0s
      request_mirror_policies:
      - cluster: shop/cart:80?rev=next
        disable_shadow_host_suffix_append: true
        request_headers_mutations:
        - append:
            append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-mirror
              value: "true"
      - cluster: shop/pay:9000?http=2
        disable_shadow_host_suffix_append: true
        request_headers_mutations:
        - append:
            append_action: OVERWRITE_IF_EXISTS_OR_ADD
            header:
              key: x-mirror
              value: "true"
        runtime_fraction:
          default_value:
            denominator: MILLION
            numerator: 25000
      timeout: 0s
