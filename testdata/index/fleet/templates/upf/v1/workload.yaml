apiVersion: metadata.nephio.org/v1alpha1
kind: NetworkFunction
metadata:
  name: metadata
spec:
  type: UPF
  version: 1.10
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: upf
  namespace: default
