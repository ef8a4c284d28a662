apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: reset/p-app
data:
  log: "info"
  size: mine
