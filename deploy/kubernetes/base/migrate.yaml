apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 10
  # A Job cannot be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: crashlab
          command: [crashlab, migrate]
          env:
            - name: CRASHLAB_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: crashlab, key: owner-database-url}
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 512Mi}
