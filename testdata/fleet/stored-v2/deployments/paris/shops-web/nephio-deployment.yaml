apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-13c90b3539adeb0cb64614ea12e14284
    fn.kweave.dev/placement: topologies/shops/shops
    fn.kweave.dev/inputs-digest: v2-ecaa5d08eb44b320ed43606fea941ee8
    fn.kweave.dev/prepared-digest: v2-13c90b3539adeb0cb64614ea12e14284
spec:
  templateId: web:v1
  siteId: paris
  parentDeploymentId: shops
