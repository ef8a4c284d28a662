//! What kweave knows about particular groups and kinds.

use k8s_openapi::{ClusterResourceScope, api};

use super::{GROUP, Identity};

pub const METADATA_GROUP: &str = "metadata.nephio.org";
pub const TOPOLOGY_GROUP: &str = "topology.nephio.org";
pub const DEPLOYMENT_GROUP: &str = "deployment.nephio.org";
pub const INFRA_GROUP: &str = "infra.nephio.org";

const fn cluster_scoped<T: k8s_openapi::Resource<Scope = ClusterResourceScope>>()
-> (&'static str, &'static str) {
    (T::GROUP, T::KIND)
}

const CRD: (&str, &str) = cluster_scoped::<
    k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
>();

const CLUSTER_SCOPED: &[(&str, &str)] = &[
    CRD,
    cluster_scoped::<k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService>(),
    cluster_scoped::<api::certificates::v1::CertificateSigningRequest>(),
    cluster_scoped::<api::core::v1::Namespace>(),
    cluster_scoped::<api::core::v1::Node>(),
    cluster_scoped::<api::core::v1::PersistentVolume>(),
    cluster_scoped::<api::flowcontrol::v1::FlowSchema>(),
    cluster_scoped::<api::flowcontrol::v1::PriorityLevelConfiguration>(),
    cluster_scoped::<api::networking::v1::IPAddress>(),
    cluster_scoped::<api::networking::v1::IngressClass>(),
    cluster_scoped::<api::networking::v1::ServiceCIDR>(),
    cluster_scoped::<api::node::v1::RuntimeClass>(),
    cluster_scoped::<api::rbac::v1::ClusterRole>(),
    cluster_scoped::<api::rbac::v1::ClusterRoleBinding>(),
    cluster_scoped::<api::resource::v1::DeviceClass>(),
    cluster_scoped::<api::resource::v1::ResourceSlice>(),
    cluster_scoped::<api::scheduling::v1::PriorityClass>(),
    cluster_scoped::<api::storage::v1::CSIDriver>(),
    cluster_scoped::<api::storage::v1::CSINode>(),
    cluster_scoped::<api::storage::v1::StorageClass>(),
    cluster_scoped::<api::storage::v1::VolumeAttachment>(),
    cluster_scoped::<api::storage::v1::VolumeAttributesClass>(),
];

impl Identity {
    pub fn is_kptfile(&self) -> bool {
        self.is("kpt.dev", "Kptfile")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_crd(&self) -> bool {
        self.is(CRD.0, CRD.1)
    }

    pub fn is_helm_chart(&self) -> bool {
        self.is("workload.nephio.org", "HelmChart")
    }

    /// The resource that holds a deployment's state.
    pub fn is_deployment_resource(&self) -> bool {
        self.is(DEPLOYMENT_GROUP, "Deployment")
    }

    /// Whether this kind states intent to an orchestrator, and never reaches a cluster.
    pub fn is_intent(&self) -> bool {
        let group = self.group();
        [GROUP, METADATA_GROUP, TOPOLOGY_GROUP, DEPLOYMENT_GROUP, INFRA_GROUP].contains(&group)
            || group.ends_with(".plugin.nephio.org")
            || self.is_kptfile()
            || self.is_helm_chart()
    }

    /// Of the kinds that Kubernetes itself serves.
    pub fn is_cluster_scoped(&self) -> bool {
        self.group() == "admissionregistration.k8s.io"
            || CLUSTER_SCOPED.iter().any(|(group, kind)| self.is(group, kind))
    }

    /// Whether Kubernetes itself serves this group.
    pub fn is_built_in(&self) -> bool {
        match self.group().strip_suffix(".k8s.io") {
            Some(name) => !name.contains('.') || name == "rbac.authorization",
            None => !self.group().contains('.'),
        }
    }
}
