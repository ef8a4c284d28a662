//! What must agree between the fields of one of Kubernetes' own types.

mod cluster;
mod definitions;
mod network;
mod pods;
mod storage;
mod workloads;

use yaml::Node;

use crate::faults::Faults;

pub type Relation = for<'a> fn(Node<'a>, &mut Faults<'a>);

pub const ALL: &[(&str, Relation)] = &[
    ("admissionregistration.v1.MutatingWebhook", cluster::webhook),
    ("admissionregistration.v1.NamedRuleWithOperations", cluster::admission_rule),
    ("admissionregistration.v1.RuleWithOperations", cluster::admission_rule),
    ("admissionregistration.v1.ValidatingAdmissionPolicySpec", cluster::admission_policy),
    ("admissionregistration.v1.ValidatingWebhook", cluster::webhook),
    ("apiextensions.v1.CustomResourceDefinition", definitions::definition),
    ("apiregistration.v1.APIService", cluster::api_service),
    ("apps.v1.DaemonSetSpec", workloads::daemon_set),
    ("apps.v1.DeploymentSpec", workloads::deployment),
    ("apps.v1.ReplicaSetSpec", workloads::controller),
    ("apps.v1.StatefulSetSpec", workloads::controller),
    ("autoscaling.v1.HorizontalPodAutoscalerSpec", workloads::autoscaler),
    ("autoscaling.v2.HorizontalPodAutoscalerSpec", workloads::autoscaler),
    ("batch.v1.Job", workloads::job),
    ("batch.v1.JobSpec", workloads::job_spec),
    ("batch.v1.PodFailurePolicyOnExitCodesRequirement", workloads::exit_codes),
    ("core.v1.ConfigMap", storage::config_map),
    ("core.v1.Container", pods::container),
    ("core.v1.EndpointSubset", network::named_ports),
    ("core.v1.LimitRangeItem", cluster::limit_range),
    ("core.v1.PersistentVolumeClaimSpec", storage::claim),
    ("core.v1.PersistentVolumeSpec", storage::volume),
    ("core.v1.Pod", pods::pod),
    ("core.v1.PodSpec", pods::spec),
    ("core.v1.PodTemplate", pods::stored_template),
    ("core.v1.PodTemplateSpec", pods::template),
    ("core.v1.ProjectedVolumeSource", storage::projected),
    ("core.v1.ReplicationControllerSpec", workloads::replication_controller),
    ("core.v1.ResourceRequirements", pods::resources),
    ("core.v1.SeccompProfile", pods::seccomp),
    ("core.v1.Secret", storage::secret),
    ("core.v1.ServiceSpec", network::service),
    ("networking.v1.IPBlock", network::ip_block),
    ("networking.v1.NetworkPolicyPort", network::port_range),
    ("rbac.v1.ClusterRoleBinding", cluster::cluster_role_binding),
    ("scheduling.v1.PriorityClass", cluster::priority_class),
];
