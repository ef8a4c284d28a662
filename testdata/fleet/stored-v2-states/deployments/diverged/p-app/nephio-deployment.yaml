apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "true"
    nephio.org/approved: "true"
    nephio.org/approved-data: v2-a9c6d5b39895f819f3e49fef74face58
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-0cb1b45eee81676032a68e7665c0099d
    fn.kweave.dev/prepared-digest: v2-e4355b824767894c7d66d05a7da44cff
    fn.kweave.dev/edited: v2-343748c3a6658326b501d1d15ff5e2c1 v2-a9c6d5b39895f819f3e49fef74face58
    fn.kweave.dev/diverged: "true"
spec:
  templateId: app
  siteId: diverged
  parentDeploymentId: main
