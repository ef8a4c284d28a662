apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {fn.kweave.dev/expand: "true", nephio.org/prepared: "true"}
data:
  log: "warn"
  size: small
