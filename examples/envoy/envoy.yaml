# Envoy on 8080, before `attestmill serve` on 8470 and a backend on 8000. Add your TLS. This has not been run.
#   envoy -c examples/envoy/envoy.yaml
#
# Envoy forwards the body, so leave --trust-content-digest off. The app signs the target as it sends it, so let nothing
# rewrite the path before the check.
static_resources:
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: 8080}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: phones
                # Keeps what the front is sent within what it takes, so that no header can make it fail.
                max_request_headers_kb: 8
                # Some backends read X_User as X-User.
                common_http_protocol_options: {headers_with_underscores_action: REJECT_REQUEST}
                route_config:
                  virtual_hosts:
                    - name: all
                      domains: ["*"]
                      routes:
                        # Only these two of the front's routes are for phones.
                        - match: {safe_regex: {regex: "/attest/(challenge|register)"}}
                          route: {cluster: attestmill, timeout: 5s}
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                              disabled: true
                        - match: {prefix: /}
                          route: {cluster: backend}
                http_filters:
                  # Each check is a job in Kafka, and anyone can ask for one. This limit is for all phones together.
                  - name: envoy.filters.http.local_ratelimit
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                      stat_prefix: phones
                      token_bucket: {max_tokens: 4000, tokens_per_fill: 2000, fill_interval: 1s}
                      filter_enabled: {default_value: {numerator: 100}, runtime_key: rate_limit_enabled}
                      filter_enforced: {default_value: {numerator: 100}, runtime_key: rate_limit_enforced}
                  # With --subject-header X-User, put your login after this, and have it set X-User.
                  - name: envoy.filters.http.header_mutation
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      mutations:
                        request_mutations:
                          - remove: attest-app
                          - remove: attest-job
                          - remove: attest-digest
                          - remove: attest-reason
                          - remove: x-user
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      with_request_body: {max_request_bytes: 1048576, allow_partial_message: false}
                      allowed_headers:
                        patterns:
                          - exact: attest-key
                          - exact: attest-challenge
                          - exact: attest-assertion
                          - exact: x-user
                          - exact: traceparent
                      http_service:
                        server_uri: {uri: "http://127.0.0.1:8470", cluster: attestmill, timeout: 5s}
                        path_prefix: /attest/check
                        authorization_response:
                          allowed_upstream_headers:
                            patterns: [{exact: attest-app}, {exact: attest-job}, {exact: attest-digest}]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: attestmill
      connect_timeout: 1s
      load_assignment:
        cluster_name: attestmill
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8470}}}}]}]
    - name: backend
      connect_timeout: 1s
      load_assignment:
        cluster_name: backend
        endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}}]}]
