apiVersion: apps/v1
kind: Deployment
metadata:
  name: canary
spec:
  template:
    spec:
      containers:
        - name: main
          image: "canary:1"
