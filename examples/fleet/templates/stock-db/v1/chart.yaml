apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: workload.nephio.org/v1alpha1
kind: HelmChart
metadata:
  name: stock-db
  namespace: shop
  annotations:
    # A person looks at every change to a database.
    nephio.org/approve: Manual
spec:
  chart: "oci://mirror.{{ site.metadata['Site.region'] }}.example.com/charts/postgresql"
  version: 16.4.1
  parameters:
    auth.database: stock
    primary.persistence.size: 50Gi
