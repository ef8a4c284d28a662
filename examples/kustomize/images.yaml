apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: production
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: kweave-images
spec:
  images:
  - name: shop/web
    newTag: "1.10"
  registries:
  - from: docker.io
    to: mirror.example.com/hub
