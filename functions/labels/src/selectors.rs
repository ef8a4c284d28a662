//! The selectors that a change of labels must not break.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sdk::select::{Field, Selector};
use sdk::string_map::{KeyEdit, KeyEdits};
use sdk::{Context, Identity, Report, Resource, Resources};
use yaml::{Node, Step, Words};

use crate::selecting::{self, ANY_KIND, Outside, POD, read_if_relevant};

const POD_LABELS: [&str; 4] = ["spec", "template", "metadata", "labels"];

/// What a patch of a workload leaves out.
#[derive(PartialEq, Eq, Hash)]
struct Workload {
    selector: Selector,
    pod_labels: BTreeMap<String, String>,
}

/// What one resource holds.
struct Found {
    outside: Vec<Outside>,
    workload: Option<(Identity, Workload)>,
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

/// The selectors that select one object or pod template now.
#[derive(Default)]
pub struct Guards<'s> {
    own: Option<Selector>,
    /// For a patch: the whole workloads of its name.
    bases: Vec<&'s Workload>,
    outside: Vec<&'s Outside>,
    /// The keys by whose values the pod's own affinities and spread constraints group pods.
    grouping_keys: Vec<String>,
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
        // Any value groups the pods, as long as there is one.
        if new.is_none() && self.grouping_keys.contains(&edit.key) {
            return Some("its own scheduling rules".into());
        }
        self.outside.iter().find(|outside| needs(&outside.selector)).map(|outside| outside.owner.to_string())
    }
}

impl Selectors {
    pub fn among(resources: &mut Resources, edits: &KeyEdits, report: &mut Report) -> Self {
        let keys = Words::new(edits.iter().map(|edit| edit.key.as_str()));
        let (mut selectors, mut outside) = (Self::default(), Vec::new());
        for found in resources.search(&keys, report, |resource, _| find(resource, edits).on(resource)) {
            outside.extend(found.outside);
            if let Some((identity, workload)) = found.workload {
                selectors.workloads.entry(name_of(&identity)).or_default().insert(workload);
            }
        }
        selectors.index(&outside);
        selectors
    }

    fn index(&mut self, outside: &[Outside]) {
        let mut seen = HashSet::default();
        let outside: Vec<_> =
            outside.iter().filter(|one| seen.insert((&one.selector, one.kind, &one.namespace))).collect();
        let mut counts: HashMap<_, usize> = HashMap::default();
        for requirement in outside.iter().flat_map(|one| &one.selector.0) {
            *counts.entry(requirement).or_default() += 1;
        }
        let mut distinct = HashSet::default();
        for one in outside {
            let is_distinct = distinct.insert((&one.selector, one.kind));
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

    /// Those that select the pods or the object whose labels `field` holds; none if it holds other labels.
    pub fn guarding(&self, field: &Field, resource: &Resource, edits: &KeyEdits) -> yaml::Result<Guards<'_>> {
        let mut guards = Guards::default();
        let Some(kind) = kind_labelled_by(field, resource) else { return Ok(guards) };
        if let [.., pod, _metadata] = field.ancestors
            && kind == POD
            && edits.iter().any(|edit| edit.value.is_none())
        {
            guards.grouping_keys = selecting::grouping_keys(*pod);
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
            let selects = |one: &&Outside| {
                [kind, ANY_KIND].contains(&one.kind)
                    && one.selector.matches(|key| labels.get(key).map(String::as_str))
            };
            guards.outside.extend(near.filter(selects));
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
    let outside = selecting::selectors_in(resource, edits)?;
    let workload = workload_of(resource, edits).map(|workload| (resource.identity().clone(), workload));
    Ok((!outside.is_empty() || workload.is_some()).then_some(Found { outside, workload }))
}

/// `None` unless it is a workload whose selector or pod labels have to do with the edits.
fn workload_of(resource: &Resource, edits: &KeyEdits) -> Option<Workload> {
    // A fault here is reported if the resource is edited, and otherwise does no harm.
    let at = |keys: &[&str]| resource.root().at(keys).ok().flatten();
    let (selector, labels) = (at(&["spec", "selector"])?, at(&POD_LABELS)?);
    let selector = read_if_relevant(selector, edits).ok().flatten();
    let would_change = |key: &str, value: Node| {
        edits.iter().any(|edit| edit.key == key && edit.value.as_deref() != value.text())
    };
    if selector.is_none()
        && !labels.entries().any(|label| edits.touches(label.key) && would_change(label.key, label.value))
    {
        return None;
    }
    Some(Workload { selector: selector.unwrap_or_default(), pod_labels: labels_in(Some(labels)) })
}

/// The kind of the objects that get the labels in this field.
fn kind_labelled_by<'r>(field: &Field, resource: &'r Resource) -> Option<&'r str> {
    match field.path {
        [Step::Key("metadata"), Step::Key("labels")] => Some(&resource.identity().kind),
        [.., Step::Key("template" | "podTemplate"), Step::Key("metadata"), Step::Key("labels")] => Some(POD),
        _ => None,
    }
}
