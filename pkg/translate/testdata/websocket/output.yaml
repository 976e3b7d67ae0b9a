virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      body:
        inline_string: |
          this route takes no upgrades
      status: 403
    match:
      headers:
      - name: upgrade
        present_match: true
      prefix: ""
    name: shop/web[0]
  - match:
      prefix: /
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      timeout: 0s
