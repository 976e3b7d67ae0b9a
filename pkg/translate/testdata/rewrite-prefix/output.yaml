virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      body:
        inline_string: |
          the rewritten path would hold a dot segment
      status: 400
    match:
      safe_regex:
        regex: /api(\.|%2[eE]){1,2}([/;].*)?
    name: shop/web[0]
  - match:
      prefix: /api
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      regex_rewrite:
        pattern:
          regex: ^/api/*
        substitution: /
      timeout: 0s
  - match:
      path: /old/
    name: shop/web[1]
    route:
      cluster: shop/cart:80
      host_rewrite_literal: cart.internal
      idle_timeout: 0s
      regex_rewrite:
        pattern:
          regex: ^.*$
        substitution: /new
      timeout: 0s
  - match:
      prefix: /old/
    name: shop/web[1]
    route:
      cluster: shop/cart:80
      host_rewrite_literal: cart.internal
      idle_timeout: 0s
      prefix_rewrite: /new/
      timeout: 0s
  - direct_response:
      body:
        inline_string: |
          no rule matches this request
      status: 404
    match:
      prefix: /
    name: shop/web[default]
