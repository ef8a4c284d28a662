//! The selectors that a change of a pod's labels must not break.

use foldhash::{HashMap, HashSet};

use crate::krm::{Context, Identity, Resource, Result};
use crate::select::{Field, Requirement, Selector};
use crate::yaml::{self, Node, Step};

/// A selector, and whose it is.
pub struct Owned {
    selector: Selector,
    /// `None` for the workload that holds the pod template.
    service: Option<Identity>,
}

impl Owned {
    /// Whether pods that it selects now depend on `key` staying as it is.
    pub fn needs(&self, key: &str, current: Option<&str>, new: &str) -> bool {
        let mut requirements = self.selector.0.iter().filter(|requirement| requirement.key == key);
        requirements.any(|requirement| current.is_some() || !requirement.holds(Some(new)))
    }

    pub fn owner(&self) -> String {
        self.service.as_ref().map_or("its workload".into(), Identity::to_string)
    }
}

/// The Services that select on any of the keys being set, each under its rarest label, so that a
/// pod is compared with few of them.
pub struct Services(HashMap<(String, String), Vec<Owned>>);

impl Services {
    pub fn of(resources: &[Resource], keys: &HashSet<&str>) -> Result<Self> {
        let services = resources.iter().filter(|resource| resource.is("", "Service"));
        let relevant = crate::parallel::map(services, |service| {
            let selector = service.root().at(&["spec", "selector"]).on(service)?;
            let selector =
                selector.filter(|selector| selector.entries().any(|entry| keys.contains(entry.key)));
            selector.map(|selector| Ok((read(selector).on(service)?, service.identity()))).transpose()
        });
        let mut relevant = relevant.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::default();
        relevant.retain(|(selector, identity)| seen.insert((selector.clone(), &identity.namespace)));

        let mut counts: HashMap<_, usize> = HashMap::default();
        relevant
            .iter()
            .flat_map(|(selector, _)| &selector.0)
            .for_each(|label| *counts.entry(label).or_default() += 1);
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        for (selector, identity) in &relevant {
            let rarest = selector.0.iter().min_by_key(|label| counts[label]);
            let Some((key, [value])) = rarest.and_then(|label| Some((&label.key, label.exact_values()?)))
            else {
                continue;
            };
            let owned = Owned { selector: selector.clone(), service: Some((*identity).clone()) };
            index.entry((key.clone(), value.clone())).or_default().push(owned);
        }
        Ok(Self(index))
    }

    /// Those that select pods with these labels. A missing namespace could become any.
    pub fn selecting(&self, labels: Node, namespace: &str) -> Vec<&Owned> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let values: HashMap<_, _> =
            labels.entries().filter_map(|entry| Some((entry.key, entry.value.text()?))).collect();
        let candidates =
            labels.entries().filter_map(|entry| self.0.get(&(entry.key.into(), entry.value.text()?.into())));
        let is_near = |service: &Identity| {
            service.namespace == namespace || service.namespace.is_empty() || namespace.is_empty()
        };
        let selects = |owned: &&Owned| {
            owned.service.as_ref().is_some_and(is_near)
                && owned.selector.matches(|key| values.get(key).copied())
        };
        candidates.flatten().filter(selects).collect()
    }
}

/// Whether the field is the labels of a pod or of a pod template.
pub fn is_of_pods(field: &Field, resource: &Resource) -> bool {
    match field.path {
        [Step::Key("metadata"), Step::Key("labels")] => resource.is("", "Pod"),
        path => matches!(
            path,
            [.., Step::Key("template" | "podTemplate"), Step::Key("metadata"), Step::Key("labels")]
        ),
    }
}

/// The selector beside the pod template that these labels are in, if it mentions one of `keys`.
pub fn of_workload(field: &Field, keys: &HashSet<&str>) -> yaml::Result<Option<Owned>> {
    let [.., spec, _template, _metadata] = field.ancestors else { return Ok(None) };
    let Some(node) = spec.get("selector")? else { return Ok(None) };
    let labels = node.get("matchLabels")?.unwrap_or(node);
    if node.get("matchExpressions")?.is_none() && !labels.entries().any(|entry| keys.contains(entry.key)) {
        return Ok(None);
    }
    Ok(Some(Owned { selector: read(node)?, service: None }))
}

/// A LabelSelector, or the plain mapping that Services and ReplicationControllers have.
fn read(selector: Node) -> yaml::Result<Selector> {
    let labels = selector.get("matchLabels")?.unwrap_or(selector).entries();
    let mut requirements: Vec<_> =
        labels.filter_map(|entry| Some(Requirement::equals(entry.key, entry.value.text()?))).collect();
    for expression in selector.get("matchExpressions")?.into_iter().flat_map(Node::items) {
        let operator = expression.text_at(&["operator"])?.unwrap_or_default();
        let values = expression.get("values")?.into_iter().flat_map(Node::items).filter_map(Node::text);
        requirements.push(Requirement {
            key: expression.text_at(&["key"])?.unwrap_or_default().into(),
            values: matches!(operator, "In" | "NotIn").then(|| values.map(Into::into).collect()),
            is_negated: matches!(operator, "NotIn" | "DoesNotExist"),
        });
    }
    Ok(Selector(requirements))
}

/// Whether a path leads to a selector, which is never written whatever the config says.
pub fn is_selector(path: &[Step]) -> bool {
    matches!(path.last(), Some(Step::Key(key)) if matches!(*key, "selector" | "matchLabels") || key.ends_with("Selector"))
}
