global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    runbook: http://localhost:9090/user/runbook.md # Prometheus serves it.

rule_files: [slos.yaml, alerts.yaml]

scrape_configs:
  - job_name: crashlab
    dns_sd_configs:
      - names: [envoy, gateway, runs, market, policy]
        type: A
        port: 9464
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: job
        replacement: crashlab-$1
