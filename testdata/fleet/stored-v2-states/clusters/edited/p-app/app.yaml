apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: edited/p-app
data:
  log: "info"
  size: mine
