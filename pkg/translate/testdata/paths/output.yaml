virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      path: /buy
    name: shop/web[checkout]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - match:
      prefix: /cart
    name: shop/web[checkout]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - match:
      path_separated_prefix: /basket
    name: shop/web[checkout]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - match:
      safe_regex:
        regex: /item/[0-9]+
    name: shop/web[checkout]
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
