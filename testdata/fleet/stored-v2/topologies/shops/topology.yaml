apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: web}
spec: {templateId: "web:v1"}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Template
metadata: {name: agent}
spec: {templateId: agent}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Sites
metadata: {name: shops}
spec:
  select: {expression: Site.role=shop}
---
apiVersion: topology.nephio.org/v1alpha1
kind: Site
metadata: {name: lab}
spec:
  provisionIfNotFound: true
  provisionTemplateId: site
  merge: [{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, name: metadata}]
status:
  siteId: provisioned/shops-lab
---
apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata:
  name: metadata
  annotations: {nephio.org/merge: Override, nephio.org/metadata: Postpone}
spec: {region: lab}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {nephio.org/merge: Override}
data: {log: warn}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: census
  annotations: {fn.kweave.dev/expand: "true", fn.kweave.dev/expressions: "[{\"field\":\"data.sites\",\"expression\":\"{{ sites | map(attribute='id') | join(' ') }}\",\"result\":\"e1252c4a11bf\"}]", nephio.org/prepared: "true", fn.kweave.dev/prepared-from: 83cdd7a6f1205850f09acda762a2312f}
data:
  sites: "paris provisioned/shops-lab"
---
apiVersion: topology.nephio.org/v1alpha1
kind: Placement
metadata: {name: shops}
spec:
  templates:
  - {template: web, sites: [shops], merge: [{kind: ConfigMap, name: settings}]}
  - {template: agent, sites: [lab]}
