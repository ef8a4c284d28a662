apiVersion: fn.kweave.dev/v1alpha1
kind: Labels
metadata:
  name: release
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  labels:
    team: storefront
  runId: auto
  resourceSelector:
    allow:
    - groupKind: Queue.queues.example.com
      labels: [.metadata.labels]
