# The api service.
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  ports:
    - port: 80   # http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  template:
    spec:
      containers:
        - name: main
          image: "api:1"
