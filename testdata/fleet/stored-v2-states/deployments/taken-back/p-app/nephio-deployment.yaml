apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "false"
    nephio.org/approved-data: v2-3b2ae29c5c2052f3f17c617418d1aaa6
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-4b6a895cc4cfc81c7d2b0f04167fd2a0
    fn.kweave.dev/prepared-digest: v2-3b2ae29c5c2052f3f17c617418d1aaa6
spec:
  templateId: app
  siteId: taken-back
  parentDeploymentId: main
