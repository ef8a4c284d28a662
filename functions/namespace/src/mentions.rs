//! Rewrites the fields that name a namespace and that their keys give away, in a resource of any kind.

use sdk::{Context, Report, Resource, Result};
use yaml::Step::{Index, Key};
use yaml::{Change, Node, Step};

use crate::plan::Plan;

/// The labels whose value is the name of a namespace: Kubernetes' own, and Cilium's on pods.
const NAME_LABELS: [&str; 5] = [
    "kubernetes.io/metadata.name",
    "io.kubernetes.pod.namespace",
    "k8s:io.kubernetes.pod.namespace",
    "io.cilium.k8s.namespace.labels.kubernetes.io/metadata.name",
    "k8s:io.cilium.k8s.namespace.labels.kubernetes.io/metadata.name",
];

/// The keys that hold references to objects, besides those that end in `Ref` or `Refs`.
const REFERENCE_KEYS: [&str; 5] = ["dependsOn", "from", "parameters", "serviceAccount", "serviceReference"];

/// `None` if nothing in it changes.
pub fn follow(resource: &Resource, plan: &Plan, report: &mut Report) -> Result<Option<Resource>> {
    // A CRD's schema describes fields, and has none.
    if resource.identity().is_crd() {
        return Ok(None);
    }
    let root = resource.root();
    let change = Walk { plan, resource, report, path: Vec::new() }.children(root, root).on(resource)?;
    change.map(|change| resource.edited(&change)).transpose()
}

struct Walk<'a, 'w> {
    plan: &'w Plan<'w>,
    resource: &'a Resource,
    report: &'w mut Report,
    path: Vec<Step<'a>>,
}

impl<'a> Walk<'a, '_> {
    /// `mapping` is the nearest one at or above `node`.
    fn children(&mut self, node: Node<'a>, mapping: Node<'a>) -> yaml::Result<Option<Change<'a>>> {
        Change::of_children(node, |step, child| {
            self.path.push(step);
            let change = match child.text() {
                Some(text) => Ok(self.scalar(text, mapping)),
                None if self.path == [Key("status")] => Ok(None),
                None => self.children(child, if child.is_mapping() { child } else { mapping }),
            };
            self.path.pop();
            change
        })
    }

    fn scalar(&mut self, text: &str, mapping: Node) -> Option<Change<'a>> {
        let to = &self.plan.relocation.to;
        if !self.follows(text, mapping) || text == to {
            return None;
        }
        self.report.edit(self.resource, self.path.iter().copied(), Some(text), Some(to));
        Some(Change::set(to.clone()))
    }

    fn follows(&self, text: &str, mapping: Node) -> bool {
        let beside = |key| mapping.text_at(&[key]).ok().flatten().unwrap_or_default();
        let names_namespace = match self.path[..] {
            [.., Key(holder), Key("namespace")] | [.., Key(holder), Index(_), Key("namespace")] => {
                let kind = if holder == "claimRef" { "PersistentVolumeClaim" } else { beside("kind") };
                return is_reference(holder)
                    && !text.is_empty()
                    && self.plan.follows(text, kind, beside("name"));
            }
            [.., Key(label)] if NAME_LABELS.contains(&label) => true,
            [.., Key("matchExpressions"), Index(_), Key("values"), Index(_)] => {
                NAME_LABELS.contains(&beside("key"))
            }
            // A FlowSchema's rule, and a term of a pod's affinity.
            [.., Key("resourceRules"), Index(_), Key("namespaces"), Index(_)] => true,
            [.., Key("namespaces"), Index(_)] => !beside("topologyKey").is_empty(),
            [.., Key("namespaceSelector"), Key("matchNames"), Index(_)] => true,
            [Key("parameters"), Key(key)] if self.resource.is("storage.k8s.io", "StorageClass") => {
                key.ends_with("secret-namespace") || key.ends_with("ecretNamespace")
            }
            _ => false,
        };
        names_namespace && self.plan.is_vacated(text)
    }
}

fn is_reference(key: &str) -> bool {
    key.ends_with("Ref") || key.ends_with("Refs") || REFERENCE_KEYS.contains(&key)
}
