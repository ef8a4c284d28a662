apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: diverged/p-app
data:
  log: "info"
  size: mine
