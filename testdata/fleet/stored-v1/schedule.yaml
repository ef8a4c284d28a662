apiVersion: fn.kweave.dev/v1alpha1
kind: ScheduleStatus
metadata:
  name: schedule
  annotations:
    config.kubernetes.io/local-config: "true"
sites:
  paris:
    deployments:
      notes:
        state: Scheduled
      shops-web:
        state: Scheduled
        uses:
          Compute/main.cpu:
          - 500m
    infra:
      offers:
      - kind: Compute
        name: main
        spec:
          cpu: 2
      needs:
      - deployment: shops-web
        kind: Compute
        name: main
        spec:
          cpu: 500m
  provisioned/shops-lab:
    deployments:
      agent-address-63e8815b:
        state: AwaitingPreparation
        reason: Address.ipam.plugin.nephio.org agent in address.yaml is not prepared
      shops-agent:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve provisioned/shops-lab/shops-agent`, or annotate its Deployment resource nephio.org/approved: \"true\""
      shops-web:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve provisioned/shops-lab/shops-web`, or annotate its Deployment resource nephio.org/approved: \"true\""
    infra:
      offers:
      - kind: Compute
        name: main
        spec:
          cpu: 2
      needs:
      - deployment: shops-web
        kind: Compute
        name: main
        spec:
          cpu: 500m
  rome:
    deployments:
      shops-web:
        state: AwaitingRemoval
        reason: "nothing places it any more; to remove it, run `kweave approve rome/shops-web`, or annotate its Deployment resource nephio.org/approved: \"true\""
        uses:
          Compute/main.cpu:
          - 500m
    infra:
      offers:
      - kind: Compute
        name: main
        spec:
          cpu: 2
      needs:
      - deployment: shops-web
        kind: Compute
        name: main
        spec:
          cpu: 500m
