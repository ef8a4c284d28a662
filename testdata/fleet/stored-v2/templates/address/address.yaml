apiVersion: ipam.plugin.nephio.org/v1alpha1
kind: Address
metadata: {name: agent}
