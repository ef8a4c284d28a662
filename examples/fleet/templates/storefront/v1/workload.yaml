apiVersion: v1
kind: Namespace
metadata:
  name: _ # The Namespace preparer names it.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
      - name: web
        image: registry.example.com/shop/storefront:1.4.0
        envFrom:
        - configMapRef:
            name: storefront
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector:
    app: storefront
  ports:
  - port: 80
    targetPort: 8080
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
  annotations:
    fn.kweave.dev/expand: "true"
data:
  SITE: "{{ site.id }}"
  # The topology's plugin fills in the plan.
  TILL_SUBNET: "{{ get('subnets.plugin.nephio.org', 'v1alpha1', 'SubnetPlan').status.subnets[site.id] }}"
