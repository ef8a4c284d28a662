apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "false"
    nephio.org/approved-data: v2-2e2fcd7bc5686edfa14ca728b1f16e2a
    fn.kweave.dev/placement: topologies/shops/shops
    fn.kweave.dev/inputs-digest: 05742d3506ca4f5339b71f589a7f53c9
    fn.kweave.dev/prepared-digest: v2-964981173efcb70455cc6a14439e57ce
    fn.kweave.dev/removed: "true"
spec:
  templateId: web:v1
  siteId: rome
  parentDeploymentId: shops
