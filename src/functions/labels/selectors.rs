//! The selectors that a change of a pod's labels must not break.

use foldhash::{HashMap, HashSet};

use crate::krm::{Context, Identity, Report, Resource};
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
pub struct Services(HashMap<(String, String), ByNamespace>);

#[derive(Default)]
struct ByNamespace {
    named: HashMap<String, Vec<Owned>>,
    /// Each selector once, for pods whose namespace is not known yet.
    all: Vec<Owned>,
}

impl ByNamespace {
    /// A missing namespace, the pod's or the Service's, could become any.
    fn near(&self, namespace: &str) -> impl Iterator<Item = &Owned> + use<'_> {
        let lists = match namespace {
            "" => [Some(&self.all), None],
            _ => [self.named.get(namespace), self.named.get("")],
        };
        lists.into_iter().flatten().flatten()
    }
}

impl Services {
    pub fn of(resources: &[Resource], keys: &HashSet<&str>, report: &mut Report) -> Self {
        let services = resources.iter().filter(|resource| resource.is("", "Service"));
        let relevant = report.map(services, |service, _| {
            let selector = service.root().at(&["spec", "selector"]).on(service)?;
            let selector =
                selector.filter(|selector| selector.entries().any(|entry| keys.contains(entry.key)));
            selector.map(|selector| Ok((read(selector).on(service)?, service.identity()))).transpose()
        });
        let mut relevant: Vec<_> = relevant.into_iter().flatten().flatten().collect();
        let mut seen = HashSet::default();
        relevant.retain(|(selector, identity)| seen.insert((selector.clone(), &identity.namespace)));

        let mut counts: HashMap<_, usize> = HashMap::default();
        relevant
            .iter()
            .flat_map(|(selector, _)| &selector.0)
            .for_each(|label| *counts.entry(label).or_default() += 1);
        let (mut index, mut distinct) = (HashMap::<_, ByNamespace>::default(), HashSet::default());
        for (selector, identity) in &relevant {
            let rarest = selector.0.iter().min_by_key(|label| counts[label]);
            let Some((key, [value])) = rarest.and_then(|label| Some((&label.key, label.exact_values()?)))
            else {
                continue;
            };
            let owned = || Owned { selector: selector.clone(), service: Some((*identity).clone()) };
            let services = index.entry((key.clone(), value.clone())).or_default();
            services.named.entry(identity.namespace.to_string()).or_default().push(owned());
            services.all.extend(distinct.insert(selector).then(owned));
        }
        Self(index)
    }

    /// Those that select pods with these labels.
    pub fn selecting(&self, labels: Node, namespace: &str) -> Vec<&Owned> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let values: HashMap<_, _> =
            labels.entries().filter_map(|entry| Some((entry.key, entry.value.text()?))).collect();
        let candidates =
            labels.entries().filter_map(|entry| self.0.get(&(entry.key.into(), entry.value.text()?.into())));
        let selects = |owned: &&Owned| owned.selector.matches(|key| values.get(key).copied());
        candidates.flat_map(|services| services.near(namespace)).filter(selects).collect()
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
