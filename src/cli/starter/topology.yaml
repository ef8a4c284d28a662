apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata:
  name: web
spec:
  templateId: hello:v1 # templates/hello/v1
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata:
  name: edge
spec:
  select:
    metadata:
      Site.tier: edge
---
# Gives deployments/<site id>/hello-web for each of those sites.
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata:
  name: hello
spec:
  templates:
  - template: web
    sites: [edge]
