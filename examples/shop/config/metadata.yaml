apiVersion: fn.kweave.dev/v1alpha1
kind: Metadata
metadata:
  name: index
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  path: examples/shop/metadata-index.yaml
