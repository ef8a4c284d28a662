apiVersion: fn.kweave.dev/v1alpha1
kind: ProvisionedSite
metadata:
  name: provisioned
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  site: topologies/shops/lab
  inputsDigest: 1455a32e7372d1cdfa6763bcaa527e73
