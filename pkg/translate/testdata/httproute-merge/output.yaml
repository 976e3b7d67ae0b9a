virtualHosts:
- name: mesh/cart.shop:80
  routes:
  - match:
      path: /health
    name: shop/cart[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
  - match:
      path_separated_prefix: /api/v1
    name: shop/old-api[moved]
    redirect:
      host_redirect: archive.example
      response_code: FOUND
      scheme_redirect: http
  - match:
      path_separated_prefix: /api
    name: shop/cart[0]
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
    name: shop/cart[default]
