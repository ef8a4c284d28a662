apiVersion: fn.kweave.dev/v1alpha1
kind: MetadataIndex
metadata:
  name: metadata-index
  annotations:
    config.kubernetes.io/local-config: "true"
packages:
  sites/approved:
    Site.log: warn
    Site.tier: edge
  sites/detached:
    Site.tier: core
  sites/diverged:
    Site.log: warn
    Site.tier: edge
  sites/edited:
    Site.log: info
    Site.tier: edge
  sites/failed:
    Site.other: x
    Site.tier: edge
  sites/frozen:
    Site.log: warn
    Site.tier: edge
  sites/reset:
    Site.log: warn
    Site.tier: edge
  sites/taken-back:
    Site.log: info
    Site.tier: edge
