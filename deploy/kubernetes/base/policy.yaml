apiVersion: apps/v1
kind: Deployment
metadata:
  name: policy
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: policy}
  template:
    metadata:
      labels: {app.kubernetes.io/component: policy}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: policy}
      containers:
        - name: main
          image: crashlab
          command: [crashlab, serve, policy]
          ports:
            - {name: grpc, containerPort: 50051}
          resources:
            requests: {cpu: 500m, memory: 192Mi}
            limits: {memory: 512Mi}
          env:
            - {name: CRASHLAB_POLICY_CALLERS_FILE, value: /etc/crashlab/callers/callers.toml}
            - {name: CRASHLAB_POLICY_DIR, value: /etc/crashlab/policies}
            # Read-only, so that Authorize cannot start on SQLite, where each pod would allow the whole cap.
            - {name: CRASHLAB_DATA_DIR, value: /etc/crashlab/policies}
          volumeMounts:
            - {name: callers, mountPath: /etc/crashlab/callers, readOnly: true}
            - {name: policies, mountPath: /etc/crashlab/policies, readOnly: true}
      volumes:
        - name: callers
          configMap: {name: policy-callers}
        - name: policies
          configMap: {name: policies}
---
apiVersion: v1
kind: Service
metadata:
  name: policy
spec:
  clusterIP: None # Callers balance over the replicas themselves.
  selector: {app.kubernetes.io/component: policy}
  ports:
    - {name: grpc, port: 50051}
