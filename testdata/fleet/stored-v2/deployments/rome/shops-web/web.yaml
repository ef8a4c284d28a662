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
  annotations: {fn.kweave.dev/expand: "true", nephio.org/approve: Manual, nephio.org/merge: Override, nephio.org/prepared: "true", nephio.org/approved: "false", nephio.org/approved-data: v2-2e2fcd7bc5686edfa14ca728b1f16e2a}
  namespace: shop
data:
  region: "eu"
  log: warn
---
apiVersion: infra.nephio.org/v1alpha1
kind: Compute
metadata: {name: main}
spec: {cpu: 500m}
