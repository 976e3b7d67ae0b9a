virtualHosts:
- name: mesh/web.shop:80
  routes:
  - direct_response:
      body:
        inline_string: |
          100% gone
      status: 410
    match:
      prefix: /
    name: shop/web[0]
    response_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: content-type
        value: text/plain
