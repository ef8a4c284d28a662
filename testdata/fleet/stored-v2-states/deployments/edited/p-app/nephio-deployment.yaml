apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-68639811124103b3d1fb49b862298e07
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-a577a95fa069eec1f2ff0a9e4470c72b
    fn.kweave.dev/prepared-digest: v2-857bc89fd1d3b64ae93b4158d947f0f3
    fn.kweave.dev/edited: v2-36dd36d3f7a06ea3581cabaaa7636978 v2-68639811124103b3d1fb49b862298e07
spec:
  templateId: app
  siteId: edited
  parentDeploymentId: main
