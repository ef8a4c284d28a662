apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata: {name: metadata, annotations: {nephio.org/merge: Override, nephio.org/metadata: Here}}
spec:
  role: shop
  region: lab
---
apiVersion: infra.nephio.org/v1alpha1
kind: Compute
metadata: {name: main}
spec: {cpu: 2}
