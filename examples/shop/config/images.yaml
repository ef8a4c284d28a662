apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: release
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  images:
  - name: shop/web
    newName: registry.example.com/shop/web
    newTag: "1.10"
  - name: shop/mailer
    newName: registry.example.com/shop/mailer
    newTag: "1.10"
  registries:
  - from: docker.io
    to: mirror.example.com/hub
  resourceSelector:
    allow:
    - groupKind: Queue.queues.example.com
      image: [.spec.worker.runs]
