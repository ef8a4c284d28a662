apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {fn.kweave.dev/expand: "true"}
data:
  log: "{{ site.metadata['Site.log'] }}"
  size: small
