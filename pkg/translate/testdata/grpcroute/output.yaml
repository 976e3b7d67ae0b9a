routes:
- name: mesh/pay.shop:9000
  virtual_hosts:
  - domains:
    - '*'
    name: mesh/pay.shop:9000
    routes:
    - match:
        path: /shop.Pay/Refund
      name: shop/pay[1]
      route:
        cluster: shop/cart:80
    - match:
        prefix: /shop.Pay/
      name: shop/pay[0]
      route:
        cluster: shop/pay:9000
    - match:
        prefix: ""
      name: shop/pay[default]
      route:
        cluster: unresolved
      typed_per_filter_config:
        fault:
          '@type': type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
          abort:
            grpc_status: 12
            percentage:
              numerator: 100
