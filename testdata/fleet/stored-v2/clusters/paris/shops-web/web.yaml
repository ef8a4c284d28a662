apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    fn.kweave.dev/deployment: paris/shops-web
  namespace: shop
data:
  region: "eu"
  log: warn
