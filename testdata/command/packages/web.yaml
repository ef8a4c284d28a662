# The web service.
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {tier: front}
spec:
  ports:
    - port: 80   # http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: main
          image: "web:1"
