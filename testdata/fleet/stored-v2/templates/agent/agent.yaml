apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: address}
spec: {templateId: address}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata: {name: agent}
spec:
  templates: [{template: address}]
