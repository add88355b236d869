apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # Callers find replicas in DNS, which a cluster may cache for 30 s. They must know the new one
  # before an old one goes.
  minReadySeconds: 40
  template:
    spec:
      # Longer than the drain and the grace together.
      terminationGracePeriodSeconds: 35
      containers:
        - name: main
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 6
