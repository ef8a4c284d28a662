# A custom resource. The configs' resourceSelectors say where its image and labels are.
apiVersion: queues.example.com/v1
kind: Queue
metadata:
  name: mail
  namespace: shop
spec:
  worker:
    runs: shop/mailer:dev
    concurrency: 2
