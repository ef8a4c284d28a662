apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: release
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  images:
  - {name: web, newTag: "2"}
  - {name: canary, newTag: "3"}
