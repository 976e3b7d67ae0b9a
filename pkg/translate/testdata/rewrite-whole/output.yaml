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
    typed_per_filter_config:
      check_path:
        '@type': type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBACPerRoute
        rbac:
          rules:
            action: DENY
            policies:
              dot-segment:
                permissions:
                - sourced_metadata:
                    metadata_matcher:
                      filter: mesh
                      path:
                      - key: rewritten
                      value:
                        string_match:
                          safe_regex:
                            regex: \C*(?:(^|/|%2[Ff]|%5[Cc])(\.|%2[Ee]){1,2}($|[/;]|%2[Ff]|%3[Bb]|%5[Cc]))\C*
                - sourced_metadata:
                    metadata_matcher:
                      filter: mesh
                      invert: true
                      path:
                      - key: fits
                      value:
                        present_match: true
                principals:
                - any: true
      copy_path:
        '@type': type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutationPerRoute
        mutations:
          request_mutations:
          - append:
              append_action: OVERWRITE_IF_EXISTS_OR_ADD
              header:
                key: x-mesh-path
                value: '%PATH(NQ:PATH)%'
      try_rewrite:
        '@type': type.googleapis.com/envoy.extensions.filters.http.header_to_metadata.v3.Config
        request_rules:
        - header: x-mesh-path
          on_header_present:
            key: rewritten
            metadata_namespace: mesh
            regex_value_rewrite:
              pattern:
                regex: ^/user/([0-9]+)$
              substitution: /users/\1/profile
        - header: x-mesh-path
          on_header_present:
            key: fits
            metadata_namespace: mesh
            regex_value_rewrite:
              pattern:
                regex: ^/user/([0-9]+)$
              substitution: /users/\1/profile-
          remove: true
