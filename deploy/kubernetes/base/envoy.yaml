apiVersion: apps/v1
kind: Deployment
metadata:
  name: envoy
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: envoy}
  template:
    metadata:
      labels: {app.kubernetes.io/component: envoy}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: envoy}
      initContainers:
        - name: configure
          image: crashlab
          command: [crashlab, envoy, /etc/envoy]
          envFrom:
            - configMapRef: {name: settings}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/envoy}
      containers:
        - name: main
          image: envoyproxy/envoy
          command: [envoy, --config-path, /etc/envoy/envoy.yaml, --disable-hot-restart]
          args: [--concurrency, "2", --log-level, warn, --file-flush-interval-msec, "1000"]
          ports:
            - {name: public, containerPort: 8080}
            - {name: grpc, containerPort: 50051}
          lifecycle:
            # SIGTERM stops Envoy dead. First it turns unready, and closes each connection after
            # its next reply.
            preStop:
              exec:
                command:
                  - bash
                  - -c
                  - |
                    exec 3<>/dev/tcp/127.0.0.1/9901
                    printf 'POST /healthcheck/fail HTTP/1.1\r\nHost: admin\r\n\r\n' >&3
                    exec sleep 25
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: configuration, mountPath: /etc/envoy, readOnly: true}
      volumes:
        - name: configuration
          emptyDir: {sizeLimit: 1Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: envoy
spec:
  selector: {app.kubernetes.io/component: envoy}
  ports:
    - {name: public, port: 80, targetPort: public}
---
# Where other teams call the policy service.
apiVersion: v1
kind: Service
metadata:
  name: policy-api
spec:
  selector: {app.kubernetes.io/component: envoy}
  ports:
    - {name: grpc, port: 50051}
