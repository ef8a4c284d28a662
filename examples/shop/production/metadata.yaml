# Postpone keeps this out of the index until it is merged.
apiVersion: metadata.nephio.org/v1alpha1
kind: Application
metadata:
  name: metadata-production
  annotations:
    nephio.org/rename: metadata
    nephio.org/merge: Override
    nephio.org/metadata: Postpone
spec:
  stage: production
