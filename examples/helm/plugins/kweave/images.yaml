apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: mirror
spec:
  registries:
  - from: docker.io
    to: mirror.example.com/hub
