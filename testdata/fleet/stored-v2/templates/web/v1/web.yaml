apiVersion: workload.plugin.nephio.org/v1alpha1
kind: Namespace
metadata: {name: namespace}
spec: {namespace: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: _}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {fn.kweave.dev/expand: "true", nephio.org/approve: Manual}
data:
  region: "{{ site.metadata['Site.region'] }}"
---
apiVersion: infra.nephio.org/v1alpha1
kind: Compute
metadata: {name: main}
spec: {cpu: 500m}
