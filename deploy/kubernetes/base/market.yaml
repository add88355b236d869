apiVersion: apps/v1
kind: Deployment
metadata:
  name: market
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: market}
  template:
    metadata:
      labels: {app.kubernetes.io/component: market}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: market}
      containers:
        - name: main
          image: crashlab
          command: [crashlab, serve, market]
          ports:
            - {name: grpc, containerPort: 50051}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          env:
            - name: CRASHLAB_FORK_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: fork-url, optional: true}
          volumeMounts:
            - {name: forks, mountPath: /opt/crashlab/cache/forks}
      volumes:
        - name: forks
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: market
spec:
  clusterIP: None # Callers balance over the replicas themselves.
  selector: {app.kubernetes.io/component: market}
  ports:
    - {name: grpc, port: 50051}
