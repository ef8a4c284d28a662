---
apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: leaf}
spec: {templateId: leaf}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata: {name: inner}
spec: {templates: [{template: leaf}]}
