virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      path: /sale
    name: shop/web[0]
    redirect:
      host_redirect: outlet.example
      path_redirect: /?from=sale
      scheme_redirect: http
  - match:
      path_separated_prefix: /docs
    name: shop/web[1]
    redirect:
      prefix_rewrite: /help
      response_code: PERMANENT_REDIRECT
      scheme_redirect: http
  - match:
      prefix: /
    name: shop/web[2]
    redirect:
      port_redirect: 8443
      response_code: FOUND
      scheme_redirect: https
