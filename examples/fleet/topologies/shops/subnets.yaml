# Prepared here, once for all the shops, so that no two get the same subnet.
apiVersion: subnets.plugin.nephio.org/v1alpha1
kind: SubnetPlan
metadata:
  name: tills
spec:
  pool: 10.40.0.0/16
  prefixLength: 24
