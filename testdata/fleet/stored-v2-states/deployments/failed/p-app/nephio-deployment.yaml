apiVersion: deployment.nephio.org/v1alpha1
kind: Deployment
metadata:
  name: deployment
  annotations:
    nephio.org/prepared: "false"
    nephio.org/approved: "false"
    nephio.org/approved-data: v2-bdd08934ef0f09ad4fdb0d5f98eeba38
    fn.kweave.dev/placement: topologies/main/p
    fn.kweave.dev/inputs-digest: v2-c2b72b6e330f23ebef28afb37459b946
    fn.kweave.dev/earlier-approval: v2-bdd08934ef0f09ad4fdb0d5f98eeba38
    fn.kweave.dev/failure: "app.yaml: ConfigMap settings: data.log: the expression \"{{ site.metadata['Site.log'] }}\" failed: undefined value; define what it names, or give it a value with `| default(…)`"
spec:
  templateId: app
  siteId: failed
  parentDeploymentId: main
