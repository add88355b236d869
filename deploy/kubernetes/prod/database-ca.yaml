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
            - {name: database-ca, mountPath: /etc/crashlab/database-ca, readOnly: true}
      volumes:
        - name: database-ca # Who vouches for PostgreSQL and Redis. Their URLs name the file.
          secret: {secretName: crashlab-database-ca, optional: true}
