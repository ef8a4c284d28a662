use serde_json::Value as Json;

use super::pods::trouble_of;
use super::status::{self, Status};

fn data(text: &str) -> Json {
    yaml::Stream::parse(text.into()).unwrap().documents[0].root().to_json()
}

/// Each line is a kind, the status that kstatus gives it, and its fields.
const STATUSES: &str = "
v1 ConfigMap                  Current    status: {conditions: [{type: Ready, status: 'False'}]}
v1 ConfigMap                  InProgress metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}
v1 Service                    InProgress spec: {type: LoadBalancer}
v1 Service                    Current    spec: {type: LoadBalancer, clusterIP: 10.0.0.1}
v1 PersistentVolumeClaim      InProgress status: {phase: Pending}
v1 PersistentVolumeClaim      Current    status: {phase: Bound}
v1 Pod                        InProgress status: {}
v1 Pod                        Current    status: {phase: Succeeded}
v1 Pod                        Current    status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
v1 Pod                        InProgress status: {phase: Running}
v1 Pod                        Failed     status: {phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}
v1 Pod                        Failed     metadata: {creationTimestamp: '2020-01-01T00:00:00Z'}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}
v1 Pod                        InProgress metadata: {creationTimestamp: '2999-01-01T00:00:00Z'}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}
apps/v1 Deployment            Current    status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]}
apps/v1 Deployment            InProgress spec: {progressDeadlineSeconds: 600}, status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]}
apps/v1 Deployment            InProgress status: {replicas: 2, updatedReplicas: 1, readyReplicas: 2, availableReplicas: 2, conditions: [{type: Available, status: 'True'}]}
apps/v1 Deployment            InProgress status: {replicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]}
apps/v1 Deployment            InProgress spec: {replicas: 0}
apps/v1 Deployment            Failed     status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}
apps/v1 Deployment            InProgress metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}
apps/v1 StatefulSet           Current    spec: {updateStrategy: {type: OnDelete}}
apps/v1 StatefulSet           Current    status: {replicas: 1, readyReplicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: a}
apps/v1 StatefulSet           InProgress status: {replicas: 1, readyReplicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: b}
apps/v1 StatefulSet           Current    spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}
apps/v1 StatefulSet           InProgress spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}
apps/v1 DaemonSet             InProgress metadata: {generation: 1}, status: {desiredNumberScheduled: 0}
apps/v1 DaemonSet             Current    metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 0}
apps/v1 DaemonSet             InProgress metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 1, numberAvailable: 1, numberReady: 1}
apps/v1 ReplicaSet            Current    status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1}
apps/v1 ReplicaSet            InProgress spec: {replicas: 0}, status: {conditions: [{type: ReplicaFailure, status: 'True'}]}
batch/v1 Job                  InProgress status: {}
batch/v1 Job                  Current    status: {startTime: '2026-01-01T00:00:00Z'}
batch/v1 Job                  Current    spec: {suspend: true}, status: {conditions: [{type: Suspended, status: 'True'}]}
batch/v1 Job                  Failed     status: {conditions: [{type: Failed, status: 'True'}]}
apiextensions.k8s.io/v1 CustomResourceDefinition InProgress status: {conditions: [{type: Established, status: 'False', reason: Installing}]}
apiextensions.k8s.io/v1 CustomResourceDefinition Failed     status: {conditions: [{type: NamesAccepted, status: 'False'}]}
apiextensions.k8s.io/v1 CustomResourceDefinition Current    status: {conditions: [{type: Established, status: 'True'}]}
example.com/v1 Deployment     Current    spec: {replicas: 3}
example.com/v1 Widget         InProgress status: {conditions: [{type: Ready, status: Unknown}]}
example.com/v1 Widget         InProgress status: {conditions: [{type: Ready, status: 'True'}, {type: Reconciling, status: 'True'}]}
example.com/v1 Widget         Failed     status: {conditions: [{type: Stalled, status: 'True'}]}
";

#[test]
fn each_kind_has_the_status_that_kstatus_gives_it() {
    for line in STATUSES.trim().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let object =
            data(&format!("{{apiVersion: {}, kind: {}, {}}}", words[0], words[1], words[3..].join(" ")));
        let name = match status::of(&object) {
            Status::Current => "Current",
            Status::InProgress(_) => "InProgress",
            Status::Failed(_) => "Failed",
        };
        assert_eq!(name, words[2], "{line}");
    }
}

#[test]
fn a_pod_tells_what_will_not_mend() {
    let waits =
        |reason: &str| format!("containerStatuses: [{{name: c, state: {{waiting: {{reason: {reason}}}}}}}]");
    let ended = |restarts: u32| {
        format!(
            "containerStatuses: [{{name: c, restartCount: {restarts}, state: {{terminated: {{exitCode: 137, reason: OOMKilled}}}}}}]"
        )
    };
    let unscheduled =
        "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no GPU}]";
    for (year, status, is_lasting, words) in [
        (2999, waits("ErrImagePull"), true, "pod p, container c: ErrImagePull"),
        (2999, waits("InvalidImageName").replace("cont", "initCont"), true, "InvalidImageName"),
        (2020, waits("ContainerCreating"), false, "ContainerCreating"),
        (2999, waits("CreateContainerConfigError"), false, "CreateContainerConfigError"),
        (2020, waits("CreateContainerConfigError"), true, "CreateContainerConfigError"),
        (2020, ended(1), false, "it exited with 137 (OOMKilled)"),
        (2020, ended(3), true, "after 3 restarts"),
        (2999, unscheduled.into(), false, "Unschedulable: no GPU"),
        (2020, unscheduled.into(), true, "Unschedulable: no GPU"),
        (2999, "phase: Failed, reason: Evicted".into(), true, "Evicted"),
    ] {
        let pod = format!(
            "{{metadata: {{name: p, creationTimestamp: '{year}-01-01T00:00:00Z'}}, status: {{{status}}}}}"
        );
        let trouble = trouble_of(&data(&pod)).unwrap();
        assert!(
            trouble.is_lasting == is_lasting && trouble.reason.contains(words),
            "{pod}: {}",
            trouble.reason
        );
    }
}
