# HTTPS outside, mutual TLS inside, and your own PostgreSQL and Redis.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: crashlab

resources:
  - ../base

images:
  - {name: crashlab, newName: crashlab} # Where you pushed it.

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - CRASHLAB_PUBLIC_URL=https://crashlab.example.com
      - CRASHLAB_HTTPS_CERT_FILE=/etc/crashlab/https/tls.crt
      - CRASHLAB_HTTPS_KEY_FILE=/etc/crashlab/https/tls.key
      - CRASHLAB_TLS_CERT_FILE=/etc/crashlab/tls/tls.crt
      - CRASHLAB_TLS_KEY_FILE=/etc/crashlab/tls/tls.key
      - CRASHLAB_TLS_CA_FILE=/etc/crashlab/tls/ca.crt
      - CRASHLAB_TLS_CLIENT_CA_FILE=/etc/crashlab/tls/ca.crt

patches:
  - path: tls.yaml
    target: {kind: Deployment}
  - path: https.yaml
  - path: database-ca.yaml
    target: {kind: Deployment|Job, name: gateway|runs|migrate}
