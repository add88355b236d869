apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: crashlab

resources:
  - namespace.yaml
  - envoy.yaml
  - gateway.yaml
  - runs.yaml
  - market.yaml
  - policy.yaml
  - migrate.yaml
  - scaling.yaml
  - network.yaml

labels:
  - pairs: {app.kubernetes.io/name: crashlab}
    includeSelectors: false
    includeTemplates: true

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-deployment.yaml
    target: {kind: Deployment}
  - path: every-service.yaml
    target: {kind: Deployment, name: gateway|runs|market|policy}

configMapGenerator:
  - name: settings
    literals:
      - CRASHLAB_HOST=0.0.0.0
      - CRASHLAB_GATEWAY_ADDR=gateway:8787
      - CRASHLAB_RUNS_ADDR=runs:50051
      - CRASHLAB_MARKET_ADDR=market:50051
      - CRASHLAB_POLICY_ADDR=policy:50051
      - CRASHLAB_DRAIN_SECONDS=10
      - CRASHLAB_GRACE_SECONDS=15
  - name: policy-callers
    files: [callers.toml]
  - name: policies
    files: [] # Named policies, one TOML file for each version.

images:
  - {name: crashlab, newTag: 0.2.0}
  - {name: envoyproxy/envoy, newTag: v1.40.2}
