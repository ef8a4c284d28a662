apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-dabfaab7f9ec9483d415561f21361a7d
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-60c2e4076e6de008068fac82c250c58f
    fn.kweave.dev/prepared-digest: v2-dabfaab7f9ec9483d415561f21361a7d
spec:
  templateId: app
  siteId: frozen
  parentDeploymentId: main
