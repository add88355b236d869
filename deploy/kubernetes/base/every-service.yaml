apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: main
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: CRASHLAB_SERVICE_TOKEN
              valueFrom:
                secretKeyRef: {name: crashlab, key: service-token}
