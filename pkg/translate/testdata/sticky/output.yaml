virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      cookies:
      - invert_match: true
        name: side
        string_match:
          safe_regex:
            regex: .+
      prefix: /
    name: shop/web[0]
    response_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-mesh-cookie
        value: side=%REQ(x-request-id)%; Path=/; HttpOnly
    route:
      hash_policy:
      - header:
          header_name: x-request-id
      idle_timeout: 0s
      timeout: 0s
      weighted_clusters:
        clusters:
        - name: shop/cart:80?rev=v1
          weight: 7500
        - name: shop/cart:80?rev=v2
          weight: 2500
        use_hash_policy: true
    typed_per_filter_config:
      script:
        '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
        name: set_cookie
  - match:
      prefix: /
    name: shop/web[0]
    route:
      hash_policy:
      - cookie:
          name: side
      idle_timeout: 0s
      timeout: 0s
      weighted_clusters:
        clusters:
        - name: shop/cart:80?rev=v1
          weight: 7500
        - name: shop/cart:80?rev=v2
          weight: 2500
        use_hash_policy: true
