# Facts about the package, which kweave-metadata gathers into an index.
apiVersion: metadata.nephio.org/v1alpha1
kind: Application
metadata:
  name: metadata
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  owner: storefront
  stage: development
  regions: [eu-west, eu-north]
