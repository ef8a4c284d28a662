apiVersion: fn.kweave.dev/v1alpha1
kind: Fleet
metadata: {name: states}
spec: {autoApprove: false}
