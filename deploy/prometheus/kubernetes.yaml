# For a Prometheus in the namespace `monitoring` that may list and watch the pods of `crashlab`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    runbook: https://git.example.com/crashlab/docs/runbook.md # Where you keep it.

rule_files: [slos.yaml, alerts.yaml]

scrape_configs:
  - job_name: crashlab
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [crashlab]}
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: metrics;Running
        action: keep
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        target_label: job
        replacement: crashlab-$1
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
