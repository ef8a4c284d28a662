apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    fn.kweave.dev/detach: "true"
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-74e52ea38678eae87b4b3afa7741db1f
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-f6b5611a46c00169c088c8b254657756
    fn.kweave.dev/prepared-digest: v2-74e52ea38678eae87b4b3afa7741db1f
spec:
  templateId: parent
  siteId: detached
  parentDeploymentId: main
