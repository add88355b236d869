# Whatever is not listed here is denied. A rule with only ports is for a server that may be
# anywhere: narrow it to yours.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: every-pod
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 9464}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - to: # An OTLP collector.
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 4317}, {port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: envoy
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: envoy}}
  ingress:
    - ports: [{port: 8080}]
    - from:
        - namespaceSelector: {matchLabels: {crashlab/policy-client: "true"}}
      ports: [{port: 50051}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
      ports: [{port: 8787}]
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: policy}}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: envoy}}
      ports: [{port: 8787}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: runs}}
      ports: [{port: 50051}]
    - ports: [{port: 6379}, {port: 6380}] # Redis, and Redis with TLS.
    - ports: [{port: 465}, {port: 587}] # Mail.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: runs
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: runs}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
      ports: [{port: 50051}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: market}}
        - podSelector: {matchLabels: {app.kubernetes.io/component: policy}}
      ports: [{port: 50051}]
    - ports: [{port: 5432}]
    - ports: [{port: 6379}, {port: 6380}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: market
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: market}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: runs}}
      ports: [{port: 50051}]
  egress:
    - ports: [{port: 443}] # The chain that it forks, if any.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: policy
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: policy}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: runs}}
        - podSelector: {matchLabels: {app.kubernetes.io/component: envoy}}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: migrate
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: migrate}}
  egress:
    - ports: [{port: 5432}]
