apiVersion: fn.kweave.dev/v1alpha1
kind: ScheduleStatus
metadata:
  name: schedule
  annotations:
    config.kubernetes.io/local-config: "true"
formatVersion: 2
sites:
  approved:
    deployments:
      p-app:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve approved/p-app`, or annotate its Deployment resource nephio.org/approved: \"true\""
        template: app
        scheduledTemplate: app
        approvedObjects: bf210f5c71f78f054bdb2ab30746a2eb
  detached:
    deployments:
      inner-leaf-407f3e41:
        state: Scheduled
        scheduledTemplate: leaf
        approvedObjects: 09a60002dded35bb7f226cc6c336c0a2
      p-parent:
        state: Scheduled
        scheduledTemplate: parent
        approvedObjects: e3b0c44298fc1c149afbf4c8996fb924
  diverged:
    deployments:
      p-app:
        state: Diverged
        reason: it was edited by hand, so it does not follow its changed inputs; run `kweave reset diverged/p-app`, or detach it
        scheduledTemplate: app
        approvedObjects: bf57817a23e73b0db65e499c10814f5d
  edited:
    deployments:
      p-app:
        state: Scheduled
        scheduledTemplate: app
        approvedObjects: bf57817a23e73b0db65e499c10814f5d
  failed:
    deployments:
      p-app:
        state: Failed
        reason: "app.yaml: ConfigMap settings: data.log: the expression \"{{ site.metadata['Site.log'] }}\" failed: undefined value; define what it names, or give it a value with `| default(…)`"
        template: app
        scheduledTemplate: app
        approvedObjects: bf210f5c71f78f054bdb2ab30746a2eb
  frozen:
    deployments:
      p-app:
        state: Frozen
        reason: its site is frozen; run `kweave site thaw frozen`
        template: app
        scheduledTemplate: app
        approvedObjects: bf210f5c71f78f054bdb2ab30746a2eb
  reset:
    deployments:
      p-app:
        state: Diverged
        reason: it was edited by hand, so it does not follow its changed inputs; run `kweave reset reset/p-app`, or detach it
        scheduledTemplate: app
        approvedObjects: bf57817a23e73b0db65e499c10814f5d
  taken-back:
    deployments:
      p-app:
        state: AwaitingApproval
        reason: "it is not approved; run `kweave approve taken-back/p-app`, or annotate its Deployment resource nephio.org/approved: \"true\""
        template: app
        scheduledTemplate: app
        approvedObjects: bf210f5c71f78f054bdb2ab30746a2eb
