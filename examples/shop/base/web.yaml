# The storefront. It keeps no state, so it scales freely.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 1 # enough for a laptop
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: shop/web:dev # built by CI
        env:
        - name: CACHE
          value: cache:6379
        - name: FAKE_PAYMENTS
          value: "true"
        envFrom:
        - configMapRef:
            name: settings
      # Ends TLS in front of the app.
      - name: proxy
        image: nginx:1.27
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  selector:
    app: web
  ports:
  - port: 443
