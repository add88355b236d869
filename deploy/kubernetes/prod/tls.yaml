apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - {name: tls, mountPath: /etc/crashlab/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: crashlab-tls}
