apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-4e231faf601603a5ebfcb38d2d58126a
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-ed253ae8bad55c06de50cff40bd1e591
    fn.kweave.dev/prepared-digest: v2-4e231faf601603a5ebfcb38d2d58126a
spec:
  templateId: app
  siteId: approved
  parentDeploymentId: main
