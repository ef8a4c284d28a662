//! How kweave's function and the versions of the kpt catalog's `set-namespace` differ.

use sdk::{Identity, Resource, Scopes};

pub struct Rules {
    pub(crate) scope: Scope,
    /// Whether Namespace objects and references change only for what moves. Otherwise all do.
    pub(crate) follows_only_what_moves: bool,
    pub(crate) references: &'static [ReferenceField],
    pub(crate) depends_on: DependsOn,
    pub(crate) refuses_collisions: bool,
    /// Whether the fields that name a namespace in any kind follow too, such as selectors on its name.
    pub(crate) follows_mentions: bool,
    pub(crate) origins: Origins,
    /// Whether a namespace that is missing, and is not to move, is written as `default`.
    pub(crate) writes_default: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// A kind is namespaced unless Kubernetes or a CRD says otherwise.
    UnlessKnownOtherwise,
    /// A resource is namespaced if it has a namespace, or its kind is in [`KNOWN_TO_CATALOG`].
    IfEvident,
    /// A resource is namespaced if it has a namespace.
    IfWritten,
}

/// What becomes of the namespace that kpt recorded for a resource when it fetched the package.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origins {
    Ignored,
    /// `from` matches it too.
    Matched,
    /// `from` matches it too, and without `from` all resources must have the same.
    MustAgree,
}

/// Which entries of `config.kubernetes.io/depends-on` change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DependsOn {
    /// Any that follows as other references do.
    Any,
    /// A sole entry that names an object which moves.
    SoleObject,
    /// A sole entry outside the core group that names a vacated namespace, and an object in any.
    SoleGroupedName,
}

/// A place where resources of some kinds name a namespace.
pub(crate) struct ReferenceField {
    /// Empty for any. One that ends in `/` takes any version of its group.
    pub api_version: &'static str,
    pub kinds: &'static [&'static str],
    /// A list on the way is stepped through.
    pub path: &'static [&'static str],
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// `{name, namespace}`
    Service,
    /// A ServiceAccount, or a user or group that stands for ServiceAccounts.
    Subject,
    /// Any mapping that has a `namespace`.
    Namespaced,
    /// `NAMESPACE/NAME`, of an object of this kind.
    Slashed(&'static str),
}

const fn field(
    api_version: &'static str,
    kinds: &'static [&'static str],
    path: &'static [&'static str],
    form: Form,
) -> ReferenceField {
    ReferenceField { api_version, kinds, path, form }
}

const BINDINGS: &[&str] = &["RoleBinding", "ClusterRoleBinding"];
const WEBHOOKS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
const CRD: &[&str] = &["CustomResourceDefinition"];
const CONVERSION: &[&str] = &["spec", "conversion", "webhook", "clientConfig", "service"];
const BETA_CONVERSION: &[&str] = &["spec", "conversion", "webhookClientConfig", "service"];
const CA_FROM: &[&str] = &["metadata", "annotations", "cert-manager.io/inject-ca-from"];
const CA_FROM_SECRET: &[&str] = &["metadata", "annotations", "cert-manager.io/inject-ca-from-secret"];

pub static KWEAVE: Rules = Rules {
    scope: Scope::UnlessKnownOtherwise,
    follows_only_what_moves: true,
    references: &[
        field("rbac.authorization.k8s.io/", BINDINGS, &["subjects"], Form::Subject),
        field(
            "admissionregistration.k8s.io/",
            WEBHOOKS,
            &["webhooks", "clientConfig", "service"],
            Form::Service,
        ),
        field("apiregistration.k8s.io/", &["APIService"], &["spec", "service"], Form::Service),
        field("apiextensions.k8s.io/", CRD, CONVERSION, Form::Service),
        field("apiextensions.k8s.io/", CRD, BETA_CONVERSION, Form::Service),
        field("", &[], CA_FROM, Form::Slashed("Certificate")),
        field("", &[], CA_FROM_SECRET, Form::Slashed("Secret")),
    ],
    depends_on: DependsOn::Any,
    refuses_collisions: true,
    follows_mentions: true,
    origins: Origins::Ignored,
    writes_default: false,
};

const V1_CONVERSION: ReferenceField = field("apiextensions.k8s.io/v1", CRD, CONVERSION, Form::Service);
const V1_API_SERVICE: ReferenceField =
    field("apiregistration.k8s.io/v1", &["APIService"], &["spec", "service"], Form::Service);

pub static CATALOG_V0_4: Rules = Rules {
    scope: Scope::IfEvident,
    follows_only_what_moves: false,
    references: &[field("", BINDINGS, &["subjects"], Form::Namespaced), V1_CONVERSION, V1_API_SERVICE],
    depends_on: DependsOn::SoleGroupedName,
    refuses_collisions: false,
    follows_mentions: false,
    origins: Origins::Ignored,
    writes_default: false,
};

pub static CATALOG_UNSTABLE: Rules = Rules {
    scope: Scope::IfEvident,
    follows_only_what_moves: false,
    references: &[
        field("", &["ClusterRoleBinding"], &["subjects"], Form::Namespaced),
        V1_CONVERSION,
        V1_API_SERVICE,
    ],
    depends_on: DependsOn::SoleObject,
    refuses_collisions: false,
    follows_mentions: false,
    origins: Origins::MustAgree,
    writes_default: true,
};

pub static CATALOG_V0_3: Rules = Rules { scope: Scope::IfWritten, ..CATALOG_V0_4 };

pub static CATALOG_LATEST: Rules = Rules { origins: Origins::Matched, ..CATALOG_UNSTABLE };

/// The namespaced kinds of Kubernetes 1.21, by API version.
const KNOWN_TO_CATALOG: &[(&[&str], &[&str])] = &[
    (
        &["v1"],
        &["ConfigMap", "Endpoints", "Event", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate"],
    ),
    (&["v1"], &["ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount"]),
    (&["apps/v1"], &["ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    (&["autoscaling/v1", "autoscaling/v2beta1", "autoscaling/v2beta2"], &["HorizontalPodAutoscaler"]),
    (&["batch/v1"], &["CronJob", "Job"]),
    (&["batch/v1beta1"], &["CronJob"]),
    (&["coordination.k8s.io/v1", "coordination.k8s.io/v1beta1"], &["Lease"]),
    (&["discovery.k8s.io/v1", "discovery.k8s.io/v1beta1"], &["EndpointSlice"]),
    (&["events.k8s.io/v1", "events.k8s.io/v1beta1"], &["Event"]),
    (&["extensions/v1beta1", "networking.k8s.io/v1", "networking.k8s.io/v1beta1"], &["Ingress"]),
    (&["networking.k8s.io/v1"], &["NetworkPolicy"]),
    (&["policy/v1", "policy/v1beta1"], &["PodDisruptionBudget"]),
    (&["rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1beta1"], &["Role", "RoleBinding"]),
    (&["storage.k8s.io/v1beta1"], &["CSIStorageCapacity"]),
];

/// The groups of files that configure a tool, and never reach a cluster.
const TOOL_GROUPS: [&str; 3] = ["kustomize.config.k8s.io", "skaffold", sdk::GROUP];

impl Scope {
    pub fn is_namespaced(&self, resource: &Resource, scopes: &Scopes) -> bool {
        let identity = resource.identity();
        match self {
            Self::UnlessKnownOtherwise => {
                scopes.is_namespaced(identity) && !TOOL_GROUPS.contains(&identity.group())
            }
            Self::IfWritten => !identity.namespace.is_empty(),
            Self::IfEvident => {
                let has_namespace =
                    matches!(resource.root().text_at(&["metadata", "namespace"]), Ok(Some(_)));
                let is_known = KNOWN_TO_CATALOG.iter().any(|(versions, kinds)| {
                    versions.contains(&&*identity.api_version) && kinds.contains(&&*identity.kind)
                });
                is_known || (has_namespace && !identity.is_cluster_scoped())
            }
        }
    }
}

impl ReferenceField {
    pub fn is_in(&self, identity: &Identity) -> bool {
        let has_version = match self.api_version.strip_suffix('/') {
            Some(group) => identity.group() == group,
            None => self.api_version.is_empty() || identity.api_version == self.api_version,
        };
        has_version && (self.kinds.is_empty() || self.kinds.contains(&&*identity.kind))
    }
}
