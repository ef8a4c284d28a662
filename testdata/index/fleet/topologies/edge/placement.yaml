apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: upf}
spec: {templateId: "upf:v1"}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: web}
spec: {templateId: "web:v1"}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata: {name: edge}
spec:
  select:
    metadata: {Site.tier: edge}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata: {name: edge}
spec:
  templates:
  - {template: upf, sites: [edge]}
  - {template: web, sites: [edge]}
