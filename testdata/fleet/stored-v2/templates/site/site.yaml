apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata: {name: metadata}
spec:
  role: shop
  region: eu
---
apiVersion: infra.nephio.org/v1alpha1
kind: Compute
metadata: {name: main}
spec: {cpu: 2}
