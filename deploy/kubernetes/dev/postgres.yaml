apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      serviceAccountName: crashlab
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          ports:
            - {name: postgres, containerPort: 5432}
          image: postgres:15
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster}
            - {name: POSTGRES_USER, value: crashlab}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: crashlab, key: password}
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, crashlab]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: runs}}
        - podSelector: {matchLabels: {app.kubernetes.io/component: migrate}}
      ports: [{port: 5432}]
