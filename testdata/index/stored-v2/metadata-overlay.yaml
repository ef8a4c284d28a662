apiVersion: fn.kweave.dev/v1alpha1
kind: MetadataOverlay
metadata:
  name: metadata-overlay
  annotations:
    config.kubernetes.io/local-config: "true"
packages:
  sites/lab:
    Site.owner: ann
    Site.rack: "4"
    Site.row: b
