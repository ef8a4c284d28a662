//! The kinds that images and labels reach without a resourceSelector.

/// Images and labels at any depth.
pub const ALLOWED: &[&str] = &[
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

/// Labels at any depth, and images at [`CONFLUENT_IMAGES`].
pub const CONFLUENT: &[&str] = &[
    "Connect.platform.confluent.io",
    "ControlCenter.platform.confluent.io",
    "Kafka.platform.confluent.io",
    "KsqlDB.platform.confluent.io",
    "SchemaRegistry.platform.confluent.io",
    "Zookeeper.platform.confluent.io",
];
pub const CONFLUENT_IMAGES: &[&str] = &[".spec.image.application", ".spec.image.init"];

/// Kubernetes refuses to change anything below these paths.
pub const LABELS_DENIED: &[(&str, &str)] =
    &[("StatefulSet.apps", ".spec.volumeClaimTemplates"), ("Job.batch", ".spec.template"), ("Pod", ".spec")];
