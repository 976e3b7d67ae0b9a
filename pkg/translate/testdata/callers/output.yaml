virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      status: 204
    match:
      prefix: /
    name: shop/web[this-caller]
- name: mesh/web.shop:8081
  routes:
  - direct_response:
      status: 203
    match:
      prefix: /
    name: shop/web[admin-port]
