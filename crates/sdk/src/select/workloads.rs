//! The kinds that are reached without a resourceSelector, and the parts of them that cannot change.

use super::KindPaths;

/// Those that run pods, and Services.
pub const COMMON: &[&str] = &[
    "Pod",
    "Service",
    "DaemonSet.apps",
    "Deployment.apps",
    "ReplicaSet.apps",
    "StatefulSet.apps",
    "DaemonSet.extensions",
    "Deployment.extensions",
    "ReplicaSet.extensions",
    "Job.batch",
    "CronJob.batch",
    "Service.serving.knative.dev",
    "Job.run.googleapis.com",
    "WorkerPool.run.googleapis.com",
    "Fleet.agones.dev",
    "GameServer.agones.dev",
    "Rollout.argoproj.io",
    "Workflow.argoproj.io",
    "CronWorkflow.argoproj.io",
    "WorkflowTemplate.argoproj.io",
    "ClusterWorkflowTemplate.argoproj.io",
    "*.cnrm.cloud.google.com",
    "KafkaConnect.kafka.strimzi.io",
    "Kafka.kafka.strimzi.io",
];

/// Confluent's, which have a shape of their own.
pub const CONFLUENT: &[&str] = &[
    "Connect.platform.confluent.io",
    "ControlCenter.platform.confluent.io",
    "Kafka.platform.confluent.io",
    "KsqlDB.platform.confluent.io",
    "SchemaRegistry.platform.confluent.io",
    "Zookeeper.platform.confluent.io",
];

/// Kubernetes refuses to change anything below these paths.
pub const IMMUTABLE: &[KindPaths] = &[
    KindPaths { kinds: &["StatefulSet.apps"], paths: &[".spec.volumeClaimTemplates"] },
    KindPaths { kinds: &["Job.batch"], paths: &[".spec.template"] },
    KindPaths { kinds: &["Pod"], paths: &[".spec"] },
];
