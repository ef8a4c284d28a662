apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata:
  name: db
spec:
  templateId: stock-db:v1
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata:
  name: warehouses
spec:
  select:
    expression: Site.warehouse=true
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata:
  name: stock
spec:
  templates:
  - template: db
    sites: [warehouses]
