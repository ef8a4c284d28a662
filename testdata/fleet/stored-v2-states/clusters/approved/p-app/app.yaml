apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: approved/p-app
data:
  log: "info"
  size: small
