# Gives the metadata Site.region and Site.tier, which topologies select on.
apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata:
  name: metadata
spec:
  region: local
  tier: edge
