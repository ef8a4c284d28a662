//! The selectors that a change of a pod's labels must not break.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sdk::select::{Field, Requirement, Selector};
use sdk::string_map::{KeyEdit, KeyEdits};
use sdk::{Context, Identity, Report, Resource, Resources};
use yaml::{Node, Step, Words};

/// The kinds that select pods, by group and kind, and where. A list on the way is stepped through.
const SELECTING: &[(&str, &str, &[&str])] = &[
    ("", "Service", &["spec", "selector"]),
    ("policy", "PodDisruptionBudget", &["spec", "selector"]),
    ("networking.k8s.io", "NetworkPolicy", &["spec", "podSelector"]),
    ("networking.k8s.io", "NetworkPolicy", &["spec", "ingress", "from", "podSelector"]),
    ("networking.k8s.io", "NetworkPolicy", &["spec", "egress", "to", "podSelector"]),
];
const POD_LABELS: [&str; 4] = ["spec", "template", "metadata", "labels"];

/// A selector of another resource than the workload.
#[derive(Clone)]
struct Outside {
    selector: Selector,
    owner: Identity,
    /// Of the pods that it selects; empty if that could be any.
    namespace: String,
}

/// What a patch of a workload leaves out.
#[derive(PartialEq, Eq, Hash)]
struct Workload {
    selector: Selector,
    pod_labels: BTreeMap<String, String>,
}

enum Found {
    Outside(Vec<Outside>),
    Workload(Identity, Workload),
}

/// Those selectors of a run that mention an edited key.
#[derive(Default)]
pub struct Selectors {
    /// Each under its rarest label, so that a pod is compared with few of them.
    by_label: HashMap<(String, String), ByNamespace>,
    /// Those that ask for no particular value.
    others: ByNamespace,
    /// By kind and name. An overlay may give a patch another namespace than its base.
    workloads: HashMap<(String, String), HashSet<Workload>>,
}

#[derive(Default)]
struct ByNamespace {
    named: HashMap<String, Vec<Outside>>,
    /// Each selector once, for pods whose namespace is not known yet.
    all: Vec<Outside>,
}

impl ByNamespace {
    fn add(&mut self, outside: &Outside, is_distinct: bool) {
        self.named.entry(outside.namespace.clone()).or_default().push(outside.clone());
        self.all.extend(is_distinct.then(|| outside.clone()));
    }

    /// A missing namespace, the pod's or the selector's, could become any.
    fn near(&self, namespace: &str) -> impl Iterator<Item = &Outside> + use<'_> {
        let lists = match namespace {
            "" => [Some(&self.all), None],
            _ => [self.named.get(namespace), self.named.get("")],
        };
        lists.into_iter().flatten().flatten()
    }
}

/// The selectors that select one pod or pod template now.
#[derive(Default)]
pub struct Guards<'s> {
    own: Option<Selector>,
    /// For a patch: the whole workloads of its name.
    bases: Vec<&'s Workload>,
    outside: Vec<&'s Outside>,
}

impl Guards<'_> {
    /// Whose selector depends on the key staying as it is. `current` is its value in this resource.
    pub fn owner_that_needs(&self, edit: &KeyEdit, current: Option<&str>) -> Option<String> {
        let new = edit.value.as_deref();
        let mut inherited = self.bases.iter().filter_map(|base| base.pod_labels.get(&edit.key));
        let changes_a_value = current.is_some() || inherited.any(|value| Some(value.as_str()) != new);
        let needs = |selector: &Selector| {
            let mut requirements = selector.0.iter().filter(|requirement| requirement.key == edit.key);
            requirements.any(|requirement| changes_a_value || !requirement.holds(new))
        };
        if self.own.iter().chain(self.bases.iter().map(|base| &base.selector)).any(needs) {
            return Some("its workload".into());
        }
        self.outside.iter().find(|outside| needs(&outside.selector)).map(|outside| outside.owner.to_string())
    }
}

impl Selectors {
    pub fn among(resources: &mut Resources, edits: &KeyEdits, report: &mut Report) -> Self {
        let keys = Words::new(edits.iter().map(|edit| edit.key.as_str()));
        let (mut selectors, mut outside) = (Self::default(), Vec::new());
        for found in resources.search(&keys, report, |resource, _| find(resource, edits).on(resource)) {
            match found {
                Found::Outside(found) => outside.extend(found),
                Found::Workload(identity, workload) => {
                    selectors.workloads.entry(name_of(&identity)).or_default().insert(workload);
                }
            }
        }
        selectors.index(&outside);
        selectors
    }

    fn index(&mut self, outside: &[Outside]) {
        let mut seen = HashSet::default();
        let outside: Vec<_> =
            outside.iter().filter(|one| seen.insert((&one.selector, &one.namespace))).collect();
        let mut counts: HashMap<_, usize> = HashMap::default();
        for requirement in outside.iter().flat_map(|one| &one.selector.0) {
            *counts.entry(requirement).or_default() += 1;
        }
        let mut distinct = HashSet::default();
        for one in outside {
            let is_distinct = distinct.insert(&one.selector);
            let exact = one.selector.0.iter().filter_map(|label| Some((label, label.exact_values()?)));
            let Some((rarest, values)) = exact.min_by_key(|(label, _)| counts[label]) else {
                self.others.add(one, is_distinct);
                continue;
            };
            for value in values {
                self.by_label.entry((rarest.key.clone(), value.clone())).or_default().add(one, is_distinct);
            }
        }
    }

    /// Those that select the pods whose labels `field` holds; none if it holds other labels.
    pub fn guarding(&self, field: &Field, resource: &Resource, edits: &KeyEdits) -> yaml::Result<Guards<'_>> {
        let mut guards = Guards::default();
        if !is_of_pods(field, resource) {
            return Ok(guards);
        }
        if let [.., spec, _template, _metadata] = field.ancestors {
            match spec.get("selector")? {
                Some(selector) => guards.own = read_if_relevant(selector, edits)?,
                None if self.workloads.is_empty() => {}
                None => guards
                    .bases
                    .extend(self.workloads.get(&name_of(resource.identity())).into_iter().flatten()),
            }
        }
        if self.by_label.is_empty() && self.others.all.is_empty() {
            return Ok(guards);
        }
        let inherited = guards.bases.iter().map(|base| base.pod_labels.clone());
        for mut labels in inherited.chain(guards.bases.is_empty().then(BTreeMap::new)) {
            labels.extend(labels_in(field.node));
            let indexed =
                labels.iter().filter_map(|(key, value)| self.by_label.get(&(key.clone(), value.clone())));
            let near = indexed.chain([&self.others]).flat_map(|all| all.near(&resource.identity().namespace));
            guards
                .outside
                .extend(near.filter(|one| one.selector.matches(|key| labels.get(key).map(String::as_str))));
        }
        guards.outside.sort_by_key(|one| (&one.owner.kind, &one.owner.namespace, &one.owner.name));
        Ok(guards)
    }
}

fn name_of(identity: &Identity) -> (String, String) {
    (identity.group_kind(), identity.name.to_string())
}

fn labels_in(labels: Option<Node>) -> BTreeMap<String, String> {
    let entries = labels.into_iter().flat_map(Node::entries);
    entries.filter_map(|entry| Some((entry.key.into(), entry.value.text()?.into()))).collect()
}

fn find(resource: &Resource, edits: &KeyEdits) -> yaml::Result<Option<Found>> {
    let mut outside = Vec::new();
    for (.., path) in SELECTING.iter().filter(|(group, kind, _)| resource.is(group, kind)) {
        find_outside(resource, resource.root(), path, edits, &mut outside)?;
    }
    if !outside.is_empty() {
        return Ok(Some(Found::Outside(outside)));
    }
    // A fault here is reported if the resource is edited, and otherwise does no harm.
    let at = |keys: &[&str]| resource.root().at(keys).ok().flatten();
    let (Some(selector), Some(labels)) = (at(&["spec", "selector"]), at(&POD_LABELS)) else {
        return Ok(None);
    };
    let selector = read_if_relevant(selector, edits).ok().flatten();
    let would_change = |key: &str, value: Node| {
        edits.iter().any(|edit| edit.key == key && edit.value.as_deref() != value.text())
    };
    if selector.is_none()
        && !labels.entries().any(|label| edits.touches(label.key) && would_change(label.key, label.value))
    {
        return Ok(None);
    }
    let workload = Workload { selector: selector.unwrap_or_default(), pod_labels: labels_in(Some(labels)) };
    Ok(Some(Found::Workload(resource.identity().clone(), workload)))
}

fn find_outside(
    owner: &Resource,
    node: Node,
    path: &[&str],
    edits: &KeyEdits,
    found: &mut Vec<Outside>,
) -> yaml::Result<()> {
    let Some((key, rest)) = path.split_first() else { return Ok(()) };
    for item in node.items() {
        find_outside(owner, item, path, edits, found)?;
    }
    let Some(child) = node.get(key)? else { return Ok(()) };
    if !rest.is_empty() {
        return find_outside(owner, child, rest, edits, found).map_err(|error| error.under(Step::Key(key)));
    }
    if let Some(selector) = read_if_relevant(child, edits)? {
        let owner = owner.identity().clone();
        let namespace = if node.get("namespaceSelector")?.is_some() { "" } else { &owner.namespace }.into();
        found.push(Outside { selector, owner, namespace });
    }
    Ok(())
}

/// Whether the field is the labels of a pod or of a pod template.
fn is_of_pods(field: &Field, resource: &Resource) -> bool {
    match field.path {
        [Step::Key("metadata"), Step::Key("labels")] => resource.is("", "Pod"),
        path => matches!(
            path,
            [.., Step::Key("template" | "podTemplate"), Step::Key("metadata"), Step::Key("labels")]
        ),
    }
}

/// `None` if it mentions no edited key.
fn read_if_relevant(node: Node, edits: &KeyEdits) -> yaml::Result<Option<Selector>> {
    let labels = node.get("matchLabels")?.unwrap_or(node);
    if node.get("matchExpressions")?.is_none() && !labels.entries().any(|entry| edits.touches(entry.key)) {
        return Ok(None);
    }
    Ok(Some(read(node)?)
        .filter(|selector| selector.0.iter().any(|requirement| edits.touches(&requirement.key))))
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
