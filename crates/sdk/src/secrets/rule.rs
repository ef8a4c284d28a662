//! The rule itself: what each place in a document is, given the place above it.

use yaml::{Node, Step};

use super::keys::is_secret_key;

/// The fields that hold a chart's values in the objects of kweave, Flux, Argo CD, kustomize and k3s.
const VALUES_FIELDS: [&str; 8] = [
    "values",
    "valuesObject",
    "valuesInline",
    "valuesContent",
    "helmValues",
    "parameters",
    "set",
    "chartValues",
];

/// The annotations that steer tools, and hold nothing that a person chose to keep secret.
const TOOL_PREFIXES: [&str; 5] = [
    "fn.kweave.dev/",
    "nephio.org/",
    "config.kubernetes.io/",
    "config.k8s.io/",
    "internal.config.kubernetes.io/",
];
/// `kubectl apply` keeps a copy of the whole object in the first, and kweave its expressions in the second.
const COPYING_ANNOTATIONS: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "fn.kweave.dev/expressions"];

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    Ordinary,
    /// A scalar that is shown. Whatever else is here was indented by mistake, and is hidden.
    Shown,
    Hidden,
    /// A copy of other fields, which is hidden if the document holds any secret.
    Copy,
    Secret,
    SecretMetadata,
    SecretLabels,
    SecretAnnotations,
    Generator,
    /// `KEY=VALUE`, or a list of those.
    Literal,
    /// A chart's values. Text here may hold more of them, as YAML.
    Values,
    /// Those below a secret key. A switch such as `create: true` is shown.
    SecretValues,
}

/// Whether this is a Secret, also one with a slip in its `kind`.
pub fn is_secret_object(node: Node) -> bool {
    let has = |keys: &[&str]| {
        node.entries().any(|entry| keys.iter().any(|key| entry.key.eq_ignore_ascii_case(key)))
    };
    // A reference to a Secret has its kind too, but none of these.
    kind_of(node)
        .is_some_and(|kind| kind.eq_ignore_ascii_case("Secret") || kind.eq_ignore_ascii_case("Secrets"))
        && has(&["metadata", "data", "stringData"])
}

fn kind_of(node: Node<'_>) -> Option<&str> {
    node.entries().find(|entry| entry.key.eq_ignore_ascii_case("kind"))?.value.text()
}

impl Zone {
    /// A document that is no resource may be a chart's values.
    pub fn of_root(root: Node) -> Self {
        match kind_of(root) {
            _ if is_secret_object(root) => Self::Secret,
            Some("SecretGenerator") => Self::Generator,
            Some(_) if root.entries().any(|entry| entry.key == "apiVersion") => Self::Ordinary,
            _ => Self::Values,
        }
    }

    /// Whether text in this zone is secret.
    pub fn hides(self) -> bool {
        !matches!(self, Self::Ordinary | Self::Shown | Self::Copy | Self::Generator | Self::Values)
    }

    /// The zone of the `child` that `step` leads to from `parent`, which is in this zone.
    pub fn below(self, parent: Option<Node>, step: Step, child: Option<Node>) -> Self {
        if matches!(self, Self::Ordinary | Self::Values) && child.is_some_and(is_secret_object) {
            return Self::Secret;
        }
        let Step::Key(key) = step else {
            return match self {
                Self::Ordinary | Self::Generator | Self::Literal | Self::Values | Self::SecretValues => self,
                _ => Self::Hidden,
            };
        };
        match (self, key) {
            (Self::Ordinary | Self::Values, "secretGenerator") => Self::Generator,
            (Self::Ordinary, _) if COPYING_ANNOTATIONS.contains(&key) => Self::Copy,
            (Self::Ordinary, _) if holds_values(key) => Self::Values,
            (Self::Values, _) if is_secret_key(key) || (key == "value" && has_secret_name(parent)) => {
                Self::SecretValues
            }
            (Self::Ordinary | Self::Values | Self::SecretValues, _) => self,

            (Self::Secret, "apiVersion" | "kind" | "type") => Self::Shown,
            (Self::Secret, "metadata") => Self::SecretMetadata,
            (Self::Secret, "sops") if parent.is_some_and(crate::is_encrypted) => Self::Ordinary,
            (Self::SecretMetadata, "name" | "generateName" | "namespace") => Self::Shown,
            (Self::SecretMetadata, "labels") => Self::SecretLabels,
            (Self::SecretMetadata, "annotations") => Self::SecretAnnotations,
            (Self::SecretLabels, _) => Self::Shown,
            (Self::SecretAnnotations, _) if steers_a_tool(key) => Self::Shown,

            (Self::Generator, "envs" | "env" | "files" | "options" | "metadata") => Self::Ordinary,
            (Self::Generator, "apiVersion" | "kind" | "name" | "namespace" | "type" | "behavior") => {
                Self::Shown
            }
            (Self::Generator, _) => Self::Literal,
            _ => Self::Hidden,
        }
    }
}

/// The last are the keys of a ConfigMap that `valuesFrom` reads.
fn holds_values(key: &str) -> bool {
    VALUES_FIELDS.contains(&key)
        || (key.contains("values") && (key.ends_with(".yaml") || key.ends_with(".yml")))
}

/// As in `{name: DB_PASSWORD, value: …}`.
fn has_secret_name(pair: Option<Node>) -> bool {
    pair.and_then(|pair| pair.text_at(&["name"]).ok()?).is_some_and(is_secret_key)
}

fn steers_a_tool(annotation: &str) -> bool {
    TOOL_PREFIXES.iter().any(|prefix| annotation.starts_with(prefix))
        && !COPYING_ANNOTATIONS.contains(&annotation)
}
