# Puts every resource of this template into one namespace, and names the Namespace `_` below.
apiVersion: workload.plugin.nephio.org/v1alpha1
kind: Namespace
metadata:
  name: namespace
spec:
  namespace: hello
---
apiVersion: v1
kind: Namespace
metadata:
  name: _
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
  annotations:
    fn.kweave.dev/expand: "true"
data:
  index.html: "Hello from {{ site.id }}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  selector:
    matchLabels:
      app: hello
  template:
    metadata:
      labels:
        app: hello
    spec:
      containers:
      - name: web
        image: nginx:1.27
        volumeMounts:
        - name: pages
          mountPath: /usr/share/nginx/html
      volumes:
      - name: pages
        configMap:
          name: hello
