apiVersion: fn.kweave.dev/v1alpha1
kind: Freeze
metadata:
  name: freeze
  annotations:
    config.kubernetes.io/local-config: "true"
