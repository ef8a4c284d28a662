apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {fn.kweave.dev/deployment: paris/shops-web}}
