apiVersion: apps/v1
kind: Deployment
metadata:
  name: envoy
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - {name: https, mountPath: /etc/crashlab/https, readOnly: true}
      volumes:
        - name: https
          secret: {secretName: crashlab-https}
---
apiVersion: v1
kind: Service
metadata:
  name: envoy
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # Keeps the client's address, for its rate limits.
  ports:
    - {port: 80, $patch: delete}
    - {name: public, port: 443, targetPort: public}
