apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
data:
  CURRENCY: EUR
  LOG_LEVEL: debug # debug, info or warn
  PROFILER: "on"
