apiVersion: fn.kweave.dev/v1alpha1
kind: MetadataIndex
metadata:
  name: metadata-index
  annotations:
    config.kubernetes.io/local-config: "true"
packages:
  sites/paris:
    Site.region: eu
    Site.role: shop
  sites/provisioned/shops-lab:
    Site.region: lab
    Site.role: shop
  sites/rome:
    Site.region: eu
    Site.role: closed
  templates/site:
    Site.region: eu
    Site.role: shop
