//! The fields in which `ensure-name-substring` follows a new name. They are those of kustomize's API 0.10.1,
//! gaps included: a ReplicaSet's `serviceAccountName`, for one, is not among them.

use super::field_spec::FieldSpec;

/// Kinds that refer, the kinds that they refer to, and where.
type Row = (&'static [&'static str], &'static [&'static str], &'static [&'static str]);

const MOUNTING: &[&str] = &["Pod", "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job", "CronJob"];
const PROJECTING: &[&str] = &["Pod", "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "CronJob"];
const CLAIMING: &[&str] =
    &["Pod", "Deployment", "ReplicationController", "DaemonSet", "StatefulSet", "Job", "CronJob"];

/// The paths start at the pod's `spec`.
const IN_PODS: &[Row] = &[
    (
        MOUNTING,
        &["ConfigMap"],
        &[
            "volumes/configMap/name",
            "containers/env/valueFrom/configMapKeyRef/name",
            "containers/envFrom/configMapRef/name",
            "initContainers/env/valueFrom/configMapKeyRef/name",
            "initContainers/envFrom/configMapRef/name",
        ],
    ),
    (
        MOUNTING,
        &["Secret"],
        &[
            "volumes/secret/secretName",
            "imagePullSecrets/name",
            "containers/env/valueFrom/secretKeyRef/name",
            "containers/envFrom/secretRef/name",
            "initContainers/env/valueFrom/secretKeyRef/name",
            "initContainers/envFrom/secretRef/name",
        ],
    ),
    (PROJECTING, &["ConfigMap"], &["volumes/projected/sources/configMap/name"]),
    (PROJECTING, &["Secret"], &["volumes/projected/sources/secret/name"]),
    (CLAIMING, &["ServiceAccount"], &["serviceAccountName"]),
    (CLAIMING, &["PersistentVolumeClaim"], &["volumes/persistentVolumeClaim/claimName"]),
    (CLAIMING, &["PriorityClass"], &["priorityClassName"]),
];

const ELSEWHERE: &[Row] = &[
    (
        &["HorizontalPodAutoscaler"],
        &["Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"],
        &["spec/scaleTargetRef/name"],
    ),
    (&["PodTemplate"], &["ConfigMap"], &["template/spec/volumes/configMap/name"]),
    (&["Node"], &["ConfigMap"], &["spec/configSource/configMap"]),
    (&["Role", "ClusterRole"], &["ConfigMap", "Secret"], &["rules/resourceNames"]),
    (&["ClusterRole"], &["PersistentVolume"], &["rules/resourceNames"]),
    (&["RoleBinding"], &["Role"], &["roleRef/name"]),
    (&["RoleBinding", "ClusterRoleBinding"], &["ClusterRole"], &["roleRef/name"]),
    (&["RoleBinding", "ClusterRoleBinding"], &["ServiceAccount"], &["subjects"]),
    (&["ServiceAccount"], &["Secret"], &["imagePullSecrets/name"]),
    (
        &["Ingress"],
        &["ConfigMap"],
        &[r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"],
    ),
    (
        &["Ingress"],
        &["Secret"],
        &[
            "spec/tls/secretName",
            r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        ],
    ),
    (
        &["Ingress"],
        &["Service"],
        &[
            "spec/backend/serviceName",
            "spec/defaultBackend/service/name",
            "spec/rules/http/paths/backend/serviceName",
            "spec/rules/http/paths/backend/service/name",
        ],
    ),
    // Knative's.
    (&["Service"], &["Secret"], &["spec/template/spec/containers/env/valueFrom/secretKeyRef/name"]),
    (&["StatefulSet"], &["Service"], &["spec/serviceName"]),
    (&["APIService"], &["Service"], &["spec/service/name"]),
    (
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
        &["Service"],
        &["webhooks/clientConfig/service"],
    ),
    (
        &["StorageClass"],
        &["Secret"],
        &[
            "parameters/secretName",
            "parameters/adminSecretName",
            "parameters/userSecretName",
            "parameters/secretRef",
        ],
    ),
    (&["PersistentVolume"], &["Secret"], &["spec/azureFile/secretName"]),
    (&["PersistentVolumeClaim"], &["PersistentVolume"], &["spec/volumeName"]),
    (&["PersistentVolume", "PersistentVolumeClaim"], &["StorageClass"], &["spec/storageClassName"]),
    (&["StatefulSet"], &["StorageClass"], &["spec/volumeClaimTemplates/spec/storageClassName"]),
];

/// Each field of resources of this kind that holds a name, with the kinds that it may name.
pub fn in_kind(kind: &str) -> Vec<(FieldSpec, &'static [&'static str])> {
    let pod = match kind {
        "Pod" => "spec/",
        "CronJob" => "spec/jobTemplate/spec/template/spec/",
        _ => "spec/template/spec/",
    };
    let mut fields = Vec::new();
    for (rows, start) in [(IN_PODS, pod), (ELSEWHERE, "")] {
        for &(_, targets, paths) in rows.iter().filter(|(referrers, ..)| referrers.contains(&kind)) {
            fields.extend(
                paths.iter().map(|path| (FieldSpec::in_kind(kind, format!("{start}{path}")), targets)),
            );
        }
    }
    fields
}
