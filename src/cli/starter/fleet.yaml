# This file's directory is the fleet's root.
apiVersion: fn.kweave.dev/v1alpha1
kind: Fleet
metadata:
  name: my-fleet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  autoApprove: true # false makes every change wait for `kweave approve`
  maxPrune: 10 # a render that would remove more deployments is refused
  validate: true # a deployment that the API server would refuse never reaches a cluster
