apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "false"
    nephio.org/approved-data: v2-7043cde83841f79b90725361844faf2d
    fn.kweave.dev/placement: topologies/shops/shops
    fn.kweave.dev/inputs-digest: v2-ca87f2f76663a23dfeb37524bcddabb0
    fn.kweave.dev/prepared-digest: v2-7043cde83841f79b90725361844faf2d
spec:
  templateId: agent
  siteId: provisioned/shops-lab
  parentDeploymentId: shops
