apiVersion: fn.kweave.dev/v1alpha1
kind: Merge
metadata:
  name: production
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: kweave-merge
spec:
  # Inline, because kustomize refuses a second resource of the same name.
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      annotations:
        nephio.org/merge: Override
        fn.kweave.dev/merge-lists: ByKey
    spec:
      replicas: 3
      template:
        spec:
          containers:
          - name: web
            env:
            - name: LOG_LEVEL
              value: warning
