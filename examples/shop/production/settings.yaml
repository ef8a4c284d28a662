apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-production
  annotations:
    nephio.org/rename: settings
    nephio.org/merge: Override
data:
  LOG_LEVEL: warn
  PROFILER: null # deletes the key
