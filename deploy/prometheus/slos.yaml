# The objectives of docs/observability.md. Each gives its rate of events, of bad ones, and its budget.
groups:
  - name: crashlab-slos
    rules:
      # Counted at Envoy, which also sees the requests that no gateway answered.
      - record: slo:crashlab_events:rate5m
        labels: {slo: availability}
        expr: sum(rate(envoy_http_downstream_rq_total{job="crashlab-envoy", envoy_http_conn_manager_prefix="public"}[5m]))
      # A 504 is staged by a scenario, and is no failure.
      - record: slo:crashlab_bad_events:rate5m
        labels: {slo: availability}
        expr: |
          sum(rate(envoy_cluster_upstream_rq{job="crashlab-envoy", envoy_cluster_name="gateway", envoy_response_code=~"500|502|503"}[5m]))
          or vector(0)
      - record: slo:crashlab_budget:ratio
        labels: {slo: availability}
        expr: vector(0.001)

      - record: slo:crashlab_events:rate5m
        labels: {slo: latency}
        expr: sum(rate(crashlab_http_request_duration_seconds_count{route=~"/v1/runs/.+"}[5m]))
      - record: slo:crashlab_bad_events:rate5m
        labels: {slo: latency}
        expr: |
          sum(rate(crashlab_http_request_duration_seconds_count{route=~"/v1/runs/.+"}[5m]))
          - sum(rate(crashlab_http_request_duration_seconds_bucket{route=~"/v1/runs/.+", le="0.25"}[5m]))
      - record: slo:crashlab_budget:ratio
        labels: {slo: latency}
        expr: vector(0.01)

      - record: slo:crashlab_events:rate5m
        labels: {slo: decisions}
        expr: sum(rate(crashlab_rpc_duration_seconds_count{service="PolicyService", method=~"Check.+|ReadPolicy"}[5m]))
      - record: slo:crashlab_bad_events:rate5m
        labels: {slo: decisions}
        expr: |
          sum(rate(crashlab_rpc_duration_seconds_count{service="PolicyService", method=~"Check.+|ReadPolicy"}[5m]))
          - (sum(
            rate(crashlab_rpc_duration_seconds_bucket{service="PolicyService", method=~"CheckSwap|CheckTransaction", code!~"INTERNAL|UNAVAILABLE", le="0.025"}[5m])
            or rate(crashlab_rpc_duration_seconds_bucket{method=~"CheckSwaps|ReadPolicy", code!~"INTERNAL|UNAVAILABLE", le="0.25"}[5m])
          ) or vector(0))
      - record: slo:crashlab_budget:ratio
        labels: {slo: decisions}
        expr: vector(0.001)

      - record: slo:crashlab_events:rate5m
        labels: {slo: authorizations}
        expr: sum(rate(crashlab_rpc_duration_seconds_count{method=~"Authorize|Confirm|Release|GetDecision"}[5m]))
      # A node that fails gets the caller a refusal and not an error, but it is a failure all the same.
      - record: slo:crashlab_bad_events:rate5m
        labels: {slo: authorizations}
        expr: |
          sum(rate(crashlab_rpc_duration_seconds_count{method=~"Authorize|Confirm|Release|GetDecision"}[5m]))
          - (sum(rate(crashlab_rpc_duration_seconds_bucket{method=~"Authorize|Confirm|Release|GetDecision", code!~"INTERNAL|UNAVAILABLE", le="2.5"}[5m])) or vector(0))
          + (sum(rate(crashlab_policy_node_failures_total[5m])) or vector(0))
      - record: slo:crashlab_budget:ratio
        labels: {slo: authorizations}
        expr: vector(0.005)

      # At a burn rate of 1, the budget lasts exactly the 30 days.
      - record: slo:crashlab_burn:ratio_rate5m
        expr: slo:crashlab_bad_events:rate5m / slo:crashlab_events:rate5m / slo:crashlab_budget:ratio
      - record: slo:crashlab_burn:ratio_rate30m
        expr: |
          sum_over_time(slo:crashlab_bad_events:rate5m[30m])
          / sum_over_time(slo:crashlab_events:rate5m[30m]) / slo:crashlab_budget:ratio
      - record: slo:crashlab_burn:ratio_rate1h
        expr: |
          sum_over_time(slo:crashlab_bad_events:rate5m[1h])
          / sum_over_time(slo:crashlab_events:rate5m[1h]) / slo:crashlab_budget:ratio
      - record: slo:crashlab_burn:ratio_rate6h
        expr: |
          sum_over_time(slo:crashlab_bad_events:rate5m[6h])
          / sum_over_time(slo:crashlab_events:rate5m[6h]) / slo:crashlab_budget:ratio
      - record: slo:crashlab_burn:ratio_rate3d
        expr: |
          sum_over_time(slo:crashlab_bad_events:rate5m[3d])
          / sum_over_time(slo:crashlab_events:rate5m[3d]) / slo:crashlab_budget:ratio
      - record: slo:crashlab_burn:fast
        expr: |
          (slo:crashlab_burn:ratio_rate1h > 14.4 and slo:crashlab_burn:ratio_rate5m > 14.4)
          or (slo:crashlab_burn:ratio_rate6h > 6 and slo:crashlab_burn:ratio_rate30m > 6)

      # A service that has no target at all counts as 0, where `up` would have nothing to say.
      # The policy may run alone, so the others are expected only where one was seen within a day.
      - record: job:crashlab_replicas:sum
        expr: |
          sum by (job) (up{job=~"crashlab-.+"})
          or label_replace(vector(0), "job", "crashlab-policy", "", "")
          or (
            label_replace(vector(0), "job", "crashlab-envoy", "", "")
            or label_replace(vector(0), "job", "crashlab-gateway", "", "")
            or label_replace(vector(0), "job", "crashlab-runs", "", "")
            or label_replace(vector(0), "job", "crashlab-market", "", "")
          ) and on () max_over_time(up{job=~"crashlab-(gateway|runs|market)"}[1d])
