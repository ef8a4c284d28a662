//! What kweave knows about particular groups and kinds.

use foldhash::HashSet;
use k8s_openapi::{ClusterResourceScope, api};

use super::{Identity, Resource};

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
    cluster_scoped::<api::admissionregistration::v1::MutatingAdmissionPolicy>(),
    cluster_scoped::<api::admissionregistration::v1::MutatingAdmissionPolicyBinding>(),
    cluster_scoped::<api::admissionregistration::v1::MutatingWebhookConfiguration>(),
    cluster_scoped::<api::admissionregistration::v1::ValidatingAdmissionPolicy>(),
    cluster_scoped::<api::admissionregistration::v1::ValidatingAdmissionPolicyBinding>(),
    cluster_scoped::<api::admissionregistration::v1::ValidatingWebhookConfiguration>(),
    cluster_scoped::<api::apiserverinternal::v1alpha1::StorageVersion>(),
    cluster_scoped::<api::authentication::v1::SelfSubjectReview>(),
    cluster_scoped::<api::authentication::v1::TokenReview>(),
    cluster_scoped::<api::authorization::v1::SelfSubjectAccessReview>(),
    cluster_scoped::<api::authorization::v1::SelfSubjectRulesReview>(),
    cluster_scoped::<api::authorization::v1::SubjectAccessReview>(),
    cluster_scoped::<api::certificates::v1::CertificateSigningRequest>(),
    cluster_scoped::<api::certificates::v1::ClusterTrustBundle>(),
    cluster_scoped::<api::core::v1::ComponentStatus>(),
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
    cluster_scoped::<api::resource::v1::DeviceTaintRule>(),
    cluster_scoped::<api::resource::v1::ResourceSlice>(),
    cluster_scoped::<api::resource::v1alpha3::ResourcePoolStatusRequest>(),
    cluster_scoped::<api::scheduling::v1::PriorityClass>(),
    cluster_scoped::<api::storage::v1::CSIDriver>(),
    cluster_scoped::<api::storage::v1::CSINode>(),
    cluster_scoped::<api::storage::v1::StorageClass>(),
    cluster_scoped::<api::storage::v1::VolumeAttachment>(),
    cluster_scoped::<api::storage::v1::VolumeAttributesClass>(),
    cluster_scoped::<api::storagemigration::v1::StorageVersionMigration>(),
    // Kubernetes no longer serves these, but repositories still hold them.
    ("extensions", "PodSecurityPolicy"),
    ("policy", "PodSecurityPolicy"),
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

    /// Of the kinds that Kubernetes itself serves.
    pub fn is_cluster_scoped(&self) -> bool {
        CLUSTER_SCOPED.iter().any(|(group, kind)| self.is(group, kind))
    }

    /// Whether Kubernetes itself serves this group.
    pub fn is_built_in(&self) -> bool {
        match self.group().strip_suffix(".k8s.io") {
            Some(name) => !name.contains('.') || name == "rbac.authorization",
            None => !self.group().contains('.'),
        }
    }
}

/// Knows which kinds have no namespace: Kubernetes' own, and those of the CRDs at hand.
pub struct Scopes(HashSet<(String, String)>);

impl Scopes {
    pub fn of(resources: &[Resource]) -> Self {
        let cluster_scoped = |crd: &Resource| {
            let text = |keys: &[&str]| crd.root().text_at(keys).ok().flatten().map(str::to_owned);
            (text(&["spec", "scope"])? == "Cluster")
                .then_some((text(&["spec", "group"])?, text(&["spec", "names", "kind"])?))
        };
        Self(
            resources
                .iter()
                .filter(|resource| resource.identity().is_crd())
                .filter_map(cluster_scoped)
                .collect(),
        )
    }

    pub fn is_namespaced(&self, identity: &Identity) -> bool {
        !identity.is_cluster_scoped()
            && (self.0.is_empty() || !self.0.contains(&(identity.group().into(), identity.kind.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use super::*;

    /// Rust cannot list a crate's types, so this reads them from its source.
    fn source_of_k8s_openapi() -> PathBuf {
        let arguments = ["metadata", "--format-version=1", "--filter-platform=host-tuple"];
        let metadata = Command::new(env!("CARGO")).args(arguments).output().unwrap();
        let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
        let mut packages = metadata["packages"].as_array().unwrap().iter();
        let package = packages.find(|package| package["name"] == "k8s-openapi").unwrap();
        Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src")
    }

    fn check_kinds_below(path: &Path) -> usize {
        if path.is_dir() {
            let entries = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
            return entries
                .filter(|path| !path.ends_with("apimachinery"))
                .map(|path| check_kinds_below(&path))
                .sum();
        }
        let source = std::fs::read_to_string(path).unwrap();
        let constant =
            |name| source.split_once(&format!("const {name}: &'static str = \""))?.1.split('"').next();
        let Some((api_version, kind)) = constant("API_VERSION").zip(constant("KIND")) else { return 0 };
        let identity = Identity {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: "".into(),
            name: "".into(),
        };
        assert_eq!(
            identity.is_cluster_scoped(),
            source.contains("Scope = crate::ClusterResourceScope"),
            "{identity}"
        );
        1
    }

    #[test]
    fn every_kind_of_k8s_openapi_has_its_scope() {
        assert!(check_kinds_below(&source_of_k8s_openapi()) > 100);
    }
}
