apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "false"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-394955c31f6dfdd02acbfdc3cf74a815
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-reset
    fn.kweave.dev/prepared-digest: v2-394955c31f6dfdd02acbfdc3cf74a815
spec:
  templateId: app
  siteId: reset
  parentDeploymentId: main
