apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata:
  name: metadata
spec:
  tier: edge
  log: info
