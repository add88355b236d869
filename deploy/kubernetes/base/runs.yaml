apiVersion: apps/v1
kind: Deployment
metadata:
  name: runs
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: runs}
  template:
    metadata:
      labels: {app.kubernetes.io/component: runs}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: runs}
      containers:
        - name: main
          image: crashlab
          command: [crashlab, serve, runs]
          ports:
            - {name: grpc, containerPort: 50051}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          env:
            - name: CRASHLAB_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: database-url}
            - name: CRASHLAB_REDIS_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: redis-url}
---
apiVersion: v1
kind: Service
metadata:
  name: runs
spec:
  clusterIP: None # Callers balance over the replicas themselves.
  selector: {app.kubernetes.io/component: runs}
  ports:
    - {name: grpc, port: 50051}
