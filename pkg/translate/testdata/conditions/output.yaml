virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      cookies:
      - name: beta
        string_match:
          safe_regex:
            regex: .*
      - name: user
        string_match:
          safe_regex:
            regex: a.*
      headers:
      - name: :method
        string_match:
          exact: PUT
      - name: :authority
        string_match:
          exact: web.shop
      - name: x-debug
        present_match: true
      - name: x-tier
        string_match:
          prefix: gold
      - invert_match: true
        name: x-bot
        present_match: true
      - invert_match: true
        name: x-region
        string_match:
          exact: eu
        treat_missing_header_as_empty: true
      prefix: /
      query_parameters:
      - name: page
        string_match:
          exact: "2"
      - name: preview
        present_match: true
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - direct_response:
      body:
        inline_string: |
          no rule matches this request
      status: 404
    match:
      prefix: /
    name: shop/web[default]
