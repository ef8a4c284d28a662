apiVersion: workload.plugin.nephio.org/v1alpha1
kind: Namespace
metadata:
  name: namespace
spec:
  namespace: shop
---
apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: images
spec:
  registries:
  - from: registry.example.com
    to: "mirror.{{ site.metadata['Site.region'] }}.example.com"
