apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      containers:
        - name: main
          image: crashlab
          command: [crashlab, serve, gateway]
          ports:
            - {name: http, containerPort: 8787}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          env:
            # Only Envoy can reach it, and sends one address that it has seen for itself.
            - {name: CRASHLAB_TRUSTED_PROXIES, value: "0.0.0.0/0,::/0"}
            - name: CRASHLAB_REDIS_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: redis-url}
            - name: CRASHLAB_SMTP_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: smtp-url, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  clusterIP: None # Callers balance over the replicas themselves.
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8787}
