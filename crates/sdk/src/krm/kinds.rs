//! What kweave knows about particular groups and kinds.

use foldhash::HashSet;

use super::{Identity, Resource};

const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

/// By group and kind. A test holds this list to `k8s-openapi`, which is too slow to compile for so little.
const CLUSTER_SCOPED: &[(&str, &str)] = &[
    CRD,
    ("apiregistration.k8s.io", "APIService"),
    ("admissionregistration.k8s.io", "MutatingAdmissionPolicy"),
    ("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding"),
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy"),
    ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("internal.apiserver.k8s.io", "StorageVersion"),
    ("authentication.k8s.io", "SelfSubjectReview"),
    ("authentication.k8s.io", "TokenReview"),
    ("authorization.k8s.io", "SelfSubjectAccessReview"),
    ("authorization.k8s.io", "SelfSubjectRulesReview"),
    ("authorization.k8s.io", "SubjectAccessReview"),
    ("certificates.k8s.io", "CertificateSigningRequest"),
    ("certificates.k8s.io", "ClusterTrustBundle"),
    ("", "ComponentStatus"),
    ("", "Namespace"),
    ("", "Node"),
    ("", "PersistentVolume"),
    ("flowcontrol.apiserver.k8s.io", "FlowSchema"),
    ("flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration"),
    ("networking.k8s.io", "IPAddress"),
    ("networking.k8s.io", "IngressClass"),
    ("networking.k8s.io", "ServiceCIDR"),
    ("node.k8s.io", "RuntimeClass"),
    ("rbac.authorization.k8s.io", "ClusterRole"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"),
    ("resource.k8s.io", "DeviceClass"),
    ("resource.k8s.io", "DeviceTaintRule"),
    ("resource.k8s.io", "ResourceSlice"),
    ("resource.k8s.io", "ResourcePoolStatusRequest"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("storage.k8s.io", "CSIDriver"),
    ("storage.k8s.io", "CSINode"),
    ("storage.k8s.io", "StorageClass"),
    ("storage.k8s.io", "VolumeAttachment"),
    ("storage.k8s.io", "VolumeAttributesClass"),
    ("storagemigration.k8s.io", "StorageVersionMigration"),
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
