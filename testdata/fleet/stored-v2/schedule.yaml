apiVersion: fn.kweave.dev/v1alpha1
kind: ScheduleStatus
metadata:
  name: schedule
  annotations:
    config.kubernetes.io/local-config: "true"
formatVersion: 2
sites:
  paris:
    deployments:
      notes:
        state: Scheduled
        approvedObjects: c7f8fb273b1ed50d7aa62ffc6155a289
      shops-web:
        state: Scheduled
        scheduledTemplate: web:v1
        approvedObjects: 48276ed444b35e939d949f560ea93653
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
        template: address
      shops-agent:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve provisioned/shops-lab/shops-agent`, or annotate its Deployment resource nephio.org/approved: \"true\""
        template: agent
      shops-web:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve provisioned/shops-lab/shops-web`, or annotate its Deployment resource nephio.org/approved: \"true\""
        template: web:v1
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
        template: web:v1
        approvedObjects: 48276ed444b35e939d949f560ea93653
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
