apiVersion: workload.plugin.nephio.org/v1alpha1
kind: Namespace
metadata: {name: namespace, annotations: {nephio.org/prepared: "true"}}
spec: {namespace: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {fn.kweave.dev/expand: "true", nephio.org/approve: Manual, nephio.org/merge: Override, nephio.org/prepared: "true", nephio.org/approved: "true"}
  namespace: shop
data:
  region: "eu"
  log: warn
---
apiVersion: infra.nephio.org/v1alpha1
kind: Compute
metadata: {name: main}
spec: {cpu: 500m}
