apiVersion: fn.kweave.dev/v1alpha1
kind: Fleet
metadata: {name: stored}
spec:
  autoApprove: false
  infra: Enforce
  plugins:
  - name: ipam
    triggers: [{apiVersion: ipam.plugin.nephio.org/v1alpha1, kind: Address}]
