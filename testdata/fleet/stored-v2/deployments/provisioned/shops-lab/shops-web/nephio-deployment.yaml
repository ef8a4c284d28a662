apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "false"
    nephio.org/approved-data: v2-7b7e12069f678495af28516f06d9f20d
    fn.kweave.dev/placement: topologies/shops/shops
    fn.kweave.dev/inputs-digest: v2-1ced32853aa2aacc02e5cfb96a46ec01
    fn.kweave.dev/prepared-digest: v2-7b7e12069f678495af28516f06d9f20d
spec:
  templateId: web:v1
  siteId: provisioned/shops-lab
  parentDeploymentId: shops
