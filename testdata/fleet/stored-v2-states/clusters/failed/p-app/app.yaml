apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: failed/p-app
data:
  log: "info"
  size: small
