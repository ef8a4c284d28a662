apiVersion: fn.kweave.dev/v1alpha1
kind: Labels
metadata:
  name: production
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: kweave-labels
spec:
  labels:
    team: shop
  runId: auto
