virtualHosts:
- domains:
  - web.shop
  - web.shop:80
  - web.shop.
  - web.shop.:80
  - web.shop.svc
  - web.shop.svc:80
  - web.shop.svc.
  - web.shop.svc.:80
  - web.shop.svc.cluster.local
  - web.shop.svc.cluster.local:80
  - web.shop.svc.cluster.local.
  - web.shop.svc.cluster.local.:80
  - web
  - web:80
  - web.
  - web.:80
  name: mesh/web.shop:80
  request_body_buffer_limit: "1048576"
  request_headers_to_add:
  - append_action: OVERWRITE_IF_EXISTS
    header:
      key: upgrade
      value: '%REQ(x-mesh-upgrade)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: connection
      value: '%REQ(x-mesh-connection)%'
  - append_action: ADD_IF_ABSENT
    header:
      key: x-envoy-retry-on
      value: '%FILTER_STATE(mesh.opened:PLAIN)%'
  retry_policy:
    host_selection_retry_max_attempts: "10"
    num_retries: 2
    retry_back_off:
      base_interval: 0.001s
      max_interval: 0.001s
    retry_host_predicate:
    - name: previous_hosts
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
    retry_on: connect-failure,refused-stream,reset-before-request
    retry_priority:
      name: previous_priorities
      typed_config:
        '@type': type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
        update_frequency: 1
  routes:
  - direct_response:
      body:
        inline_string: |
          the path holds a hidden dot segment or a bad escape
      status: 400
    match:
      safe_regex:
        regex: \C*(?:(^|/|%2[Ff]|%5[Cc])(\.|%2[Ee]){1,2}($|[/;]|%2[Ff]|%3[Bb]|%5[Cc])|%(2[DEde]|3[0-9]|[46][1-9A-Fa-f]|[57][0-9Aa]|5[Ff]|7[Ee])|[^!-~]|["<>\\^{|}\x60]|%00)\C*
    name: bad-path
    typed_per_filter_config:
      check_path:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      copy_path:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
      script:
        '@type': type.googleapis.com/envoy.extensions.filters.http.lua.v3.LuaPerRoute
        name: normalize
      try_rewrite:
        '@type': type.googleapis.com/envoy.config.route.v3.FilterConfig
        config: {}
  - match:
      prefix: /static
    name: shop/web[0]
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      regex_rewrite:
        pattern:
          regex: ^/static(.*)$
        substitution: /public/\1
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
                regex: ^/static(.*)$
              substitution: /public/\1
        - header: x-mesh-path
          on_header_present:
            key: fits
            metadata_namespace: mesh
            regex_value_rewrite:
              pattern:
                regex: ^/static(.*)$
              substitution: /public/\1-
          remove: true
  - direct_response:
      body:
        inline_string: |
          no rule matches this request
      status: 404
    match:
      prefix: /
    name: shop/web[default]
