virtualHosts:
- name: mesh/web.shop:80
  routes:
  - match:
      path: /once
    name: shop/web[0]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-envoy-retry-on
        value: connect-failure
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      retry_policy:
        num_retries: 0
      timeout: 0s
  - match:
      headers:
      - invert_match: true
        name: content-length
        range_match:
          end: "9223372036854775807"
          start: "1048577"
        treat_missing_header_as_empty: true
      path: /busy
    name: shop/web[1]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-envoy-retry-on
        value: connect-failure
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      retry_policy:
        host_selection_retry_max_attempts: "10"
        num_retries: 2
        retriable_headers:
        - name: grpc-status
          range_match:
            end: "11"
            start: "10"
        retriable_status_codes:
        - 429
        retry_back_off:
          base_interval: 0.100s
          max_interval: 0.400s
        retry_host_predicate:
        - name: previous_hosts
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
        retry_on: connect-failure,refused-stream,reset-before-request,reset,retriable-status-codes,retriable-headers
        retry_priority:
          name: previous_priorities
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
            update_frequency: 2
      timeout: 0s
  - match:
      path: /busy
    name: shop/web[1]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-envoy-retry-on
        value: connect-failure
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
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
      timeout: 0s
  - match:
      headers:
      - name: :method
        string_match:
          safe_regex:
            regex: GET|HEAD|OPTIONS|PUT|DELETE|TRACE
      - invert_match: true
        name: content-length
        range_match:
          end: "9223372036854775807"
          start: "1048577"
        treat_missing_header_as_empty: true
      prefix: /
    name: shop/web[2]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-envoy-retry-on
        value: connect-failure
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      retry_policy:
        host_selection_retry_max_attempts: "10"
        num_retries: 3
        per_try_timeout: 0.400s
        retriable_status_codes:
        - 502
        - 503
        - 504
        retry_host_predicate:
        - name: previous_hosts
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
        retry_on: connect-failure,refused-stream,reset-before-request,reset,retriable-status-codes
        retry_priority:
          name: previous_priorities
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.retry.priority.previous_priorities.v3.PreviousPrioritiesConfig
            update_frequency: 3
      timeout: 1.500s
  - match:
      prefix: /
    name: shop/web[2]
    request_headers_to_add:
    - append_action: OVERWRITE_IF_EXISTS_OR_ADD
      header:
        key: x-envoy-retry-on
        value: connect-failure
    route:
      cluster: shop/cart:80
      idle_timeout: 0s
      retry_policy:
        host_selection_retry_max_attempts: "10"
        num_retries: 3
        per_try_timeout: 0.400s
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
      timeout: 1.500s
