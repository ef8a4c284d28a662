apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  namespace: shop
  annotations:
    fn.kweave.dev/deployment: paris/notes
data:
  region: "eu"
