# The db service.
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: data
  annotations:
    frozen: "yes"
spec:
  ports:
    - port: 80   # http
