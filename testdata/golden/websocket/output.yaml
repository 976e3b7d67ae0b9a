virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      body:
        inline_string: |
          this route takes no WebSockets
      status: 403
    match:
      headers:
      - name: upgrade
        string_match:
          exact: websocket
          ignore_case: true
      prefix: ""
    name: shop/web[0]
  - match:
      prefix: /
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
