# HELM_PLUGINS=$PWD/examples/helm/plugins helm template web examples/helm/chart --post-renderer kweave
apiVersion: v1
type: postrenderer/v1
name: kweave
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
  - command: ${HELM_PLUGIN_DIR}/post-render
