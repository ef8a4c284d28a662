apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata:
  name: storefront
spec:
  templateId: storefront:v1
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata:
  name: shops
spec:
  select:
    metadata:
      Site.role: shop
---
apiVersion: topology.nephio.org/v1alpha1
kind: Site
metadata:
  name: canary
spec:
  siteId: eu/warsaw
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata:
  name: shops
spec:
  templates:
  - template: storefront
    sites: [shops]
    merge:
    - {apiVersion: subnets.plugin.nephio.org/v1alpha1, kind: SubnetPlan, name: tills}
  # Warsaw is named twice, so it gets both entries' merges.
  - template: storefront
    sites: [canary]
    merge:
    - {apiVersion: fn.kweave.dev/v1alpha1, kind: Images, name: images}
---
apiVersion: fn.kweave.dev/v1alpha1
kind: Images
metadata:
  name: images
  annotations:
    nephio.org/merge: Override
    nephio.org/prepare: Postpone
spec:
  images:
  - name: registry.example.com/shop/storefront
    newTag: 1.5.0-rc1
