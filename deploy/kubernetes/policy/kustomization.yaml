# The policy service alone, over TLS, for teams that need decisions and no lab.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: crashlab

resources:
  - ../base

images:
  - {name: crashlab, newName: crashlab} # Where you pushed it.

configMapGenerator:
  - name: settings
    behavior: replace
    literals:
      - CRASHLAB_HOST=0.0.0.0
      - CRASHLAB_DRAIN_SECONDS=10
      - CRASHLAB_GRACE_SECONDS=15
      - CRASHLAB_TLS_CERT_FILE=/etc/crashlab/tls/tls.crt
      - CRASHLAB_TLS_KEY_FILE=/etc/crashlab/tls/tls.key

patches:
  - target: {name: envoy|gateway|runs|market|migrate|policy-api}
    patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata: {name: any}
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tls, secret: {secretName: crashlab-tls}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tls, mountPath: /etc/crashlab/tls, readOnly: true}
  - target: {kind: NetworkPolicy, name: policy}
    patch: |
      - op: replace
        path: /spec/ingress/0/from
        value: [{namespaceSelector: {matchLabels: {crashlab/policy-client: "true"}}}]
