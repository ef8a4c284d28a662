apiVersion: fn.kweave.dev/v1alpha1
kind: Merge
metadata:
  name: production
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  from: examples/shop/production
  into: examples/shop/base
