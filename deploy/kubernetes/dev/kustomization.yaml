# Small enough for a laptop's cluster, with its own PostgreSQL and Redis, and no TLS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: crashlab

resources:
  - ../base
  - postgres.yaml
  - redis.yaml

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - CRASHLAB_PUBLIC_URL=http://localhost:8787

patches:
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 2}
  - target: {kind: Deployment, name: envoy|gateway|runs|market|policy}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}
