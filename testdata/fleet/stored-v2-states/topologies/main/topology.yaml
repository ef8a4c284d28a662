---
apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: app}
spec: {templateId: app}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: parent}
spec: {templateId: parent}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata: {name: all}
spec: {select: {expression: Site.tier=edge}}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Site
metadata: {name: detached}
spec: {siteId: detached}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata: {name: p}
spec: {templates: [{template: app, sites: [all]}, {template: parent, sites: [detached]}]}
