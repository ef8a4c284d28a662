# ByKey merges containers and env by name, so the proxy and CACHE stay.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-production
  annotations:
    nephio.org/rename: web
    nephio.org/merge: Override
    fn.kweave.dev/merge-lists: ByKey
spec:
  replicas: 3
  template:
    spec:
      containers:
      - name: web
        env:
        - name: FAKE_PAYMENTS
          $patch: delete
        # Measured at the winter sale.
        resources:
          requests:
            memory: 512Mi
