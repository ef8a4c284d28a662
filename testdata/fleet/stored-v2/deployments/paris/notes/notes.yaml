apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  namespace: shop
  annotations: {fn.kweave.dev/expand: "true", fn.kweave.dev/expressions: "[{\"field\":\"data.region\",\"expression\":\"{{ site.metadata['Site.region'] }}\",\"result\":\"38a569c0c8af\"}]", nephio.org/prepared: "true", fn.kweave.dev/prepared-from: 6b746b1113daaef9f5c31f0e0d5d78ea}
data:
  region: "eu"
