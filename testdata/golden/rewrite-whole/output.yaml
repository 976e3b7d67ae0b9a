virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      prefix: /health
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      regex_rewrite:
        pattern:
          regex: ^.*$
        substitution: /ping
      timeout: 0s
  - match:
      prefix: /
    name: shop/web[1]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      regex_rewrite:
        pattern:
          regex: ^/user/([0-9]+)$
        substitution: /users/\1/profile
      timeout: 0s
