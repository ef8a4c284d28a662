//! The one merge mechanism, shared by `kweave-merge`, Placements and provisioned sites.

use foldhash::HashMap;
use nephio::annotations::{self as marks, Lists, Strategy, When};
use sdk::annotations::{LOCAL_CONFIG, Typed};
use sdk::{Context, Finding, Identity, Report, Resource, Result, path};
use yaml::{Change, Digest, Digester};

use super::patch::{self, Patcher};

/// The places of the possible targets of one group, kind and name, by their namespace.
type Candidates = HashMap<String, Vec<usize>>;

/// A resource that is ready to be merged, as often as needed.
#[derive(Clone)]
pub struct Source {
    original: Resource,
    /// Renamed, and without the annotations that do not travel.
    copy: Resource,
    strategy: Strategy,
    lists: Lists,
    /// Whether a copy that has no target is `local-config`.
    stays_local: bool,
}

/// A copy of a resource for another package: what was postponed is due there, and what was
/// approved or recorded here is not.
pub fn copy_for_merge(resource: &Resource) -> Result<Resource> {
    let mut edits =
        vec![(marks::APPROVED.key, None), (marks::PREPARED_FROM, None), (marks::EXPRESSIONS, None)];
    for annotation in [marks::METADATA, marks::PREPARE] {
        let due = resource
            .explicit(&annotation)?
            .map(|when| if when == When::Postpone { When::Here } else { when });
        edits.extend(due.map(|when| annotation.is(when)));
    }
    edits.extend(respelt(resource, &marks::PREPARED)?);
    edits.extend(respelt(resource, &marks::APPROVE)?);
    edits.extend(respelt(resource, &marks::MERGE)?);
    edits.extend(respelt(resource, &marks::MERGE_LISTS)?);
    resource.annotated(&edits)?.copy()
}

/// The edit that writes an annotation's value in its one spelling, and as a string.
fn respelt<T: Copy + PartialEq>(
    resource: &Resource,
    annotation: &Typed<T>,
) -> Result<Option<(&'static str, Option<&'static str>)>> {
    Ok(resource.explicit(annotation)?.map(|value| annotation.is(value)))
}

impl Source {
    /// For a Placement or a Site.
    pub fn new(original: &Resource) -> Result<Self> {
        let mut copy = copy_for_merge(original)?.annotated(&[(marks::RENAME, None), (LOCAL_CONFIG, None)])?;
        if let Some(node) = original.root().at(&["metadata", "annotations", marks::RENAME]).on(original)? {
            let name = node.text().filter(|name| !name.is_empty()).ok_or_else(|| {
                node.error(format!(
                    "the annotation {} is {}; give the new name",
                    marks::RENAME,
                    node.describe()
                ))
            });
            copy = copy.rewritten(&Change::set(name.on(original)?).at(&["metadata", "name"]))?;
        }
        let (strategy, lists) = (original.get(&marks::MERGE)?, original.get(&marks::MERGE_LISTS)?);
        Ok(Self { original: original.clone(), copy, strategy, lists, stays_local: original.is_local() })
    }

    /// For `kweave-merge`, whose results must not be taken for sources at the next run.
    pub fn standalone(original: &Resource) -> Result<Self> {
        let mut source = Self::new(original)?;
        source.copy.annotate(&[(marks::MERGE.key, None), (marks::MERGE_LISTS.key, None)])?;
        Ok(Self { stays_local: false, ..source })
    }

    pub fn digest(&self, version: yaml::DigestVersion) -> Digest {
        Digester::default()
            .digest(self.copy.digest_in(version, |_| false))
            .text(if self.stays_local { "local" } else { "" })
            .finish()
    }

    /// The resource as its author wrote it.
    pub fn original(&self) -> &Resource {
        &self.original
    }

    /// The identity under which it looks for its target.
    pub fn identity(&self) -> &Identity {
        self.copy.identity()
    }

    /// Whether it changes its target, and does not replace it.
    pub fn is_patch(&self) -> bool {
        self.strategy == Strategy::Override
    }

    /// The place of the one resource that it would be merged into.
    pub fn target_among(&self, resources: &[Resource]) -> Result<Option<usize>> {
        let (wanted, mut candidates) = (self.identity(), Candidates::default());
        for (place, resource) in resources.iter().enumerate() {
            if resource.is(wanted.group(), &wanted.kind) && resource.name() == wanted.name {
                candidates.entry(resource.identity().namespace.to_string()).or_default().push(place);
            }
        }
        self.target(&candidates, resources)
    }

    /// A warning if an annotation seems to be missing.
    pub(super) fn doubt(&self) -> Option<Finding> {
        let (merge, lists) = (marks::MERGE.key, marks::MERGE_LISTS.key);
        let message = match (self.strategy, self.lists) {
            (Strategy::Replace, Lists::ByKey) => {
                format!(
                    "it replaces its whole target, so {lists} has no effect; annotate it {merge}: Override"
                )
            }
            (_, Lists::Replace) if patch::has_directive(self.copy.root()) => {
                format!("its `$patch` is copied as data; annotate it {merge}: Override and {lists}: ByKey")
            }
            _ => return None,
        };
        Some(self.original.warning(message))
    }

    fn target(&self, candidates: &Candidates, resources: &[Resource]) -> Result<Option<usize>> {
        let within = |namespace: &str| candidates.get(namespace).filter(|found| !found.is_empty());
        let mut found = match self.copy.identity().namespace.as_str() {
            "" => candidates.values().flatten().copied().collect(),
            wanted => within(wanted).or_else(|| within("")).cloned().unwrap_or_default(),
        };
        // The sources of another merge are local, and no rivals of the real target.
        if found.iter().any(|&place| !resources[place].is_local()) {
            found.retain(|&place| !resources[place].is_local());
        }
        match found[..] {
            [] | [_] => Ok(found.pop()),
            _ => Err(self.original.error(format!(
                "several resources could be its target: {}; give it a namespace, or narrow the search with `into`",
                list(found.iter().map(|&place| &resources[place]))
            ))),
        }
    }

    pub fn merged_into(&self, target: &Resource) -> Result<Resource> {
        if self.strategy == Strategy::Override {
            return self.overriding(target);
        }
        if target.is_encrypted() && !self.copy.is_encrypted() {
            return Ok(target.refusing_edit());
        }
        let mut copy = self.copy.annotated(&[(LOCAL_CONFIG, target.is_local().then_some("true"))])?;
        let namespace = target.identity().namespace.as_str();
        if copy.identity().namespace.is_empty() && !namespace.is_empty() {
            copy = copy.rewritten(&Change::set(namespace).at(&["metadata", "namespace"]))?;
        }
        target.replaced_by(&copy)
    }

    fn overriding(&self, target: &Resource) -> Result<Resource> {
        let mut patcher = Patcher::new(self.copy.identity(), self.lists);
        let change = patcher.patch("", Some(target.root()), self.copy.root()).map_err(|error| {
            if patcher.blames_target {
                return Finding::from(error)
                    .during(format!("merging {}", self.original.identity()))
                    .on(target);
            }
            // The copy has other line numbers than the text that the user wrote.
            let in_original = patcher.patch("", Some(target.root()), self.original.root()).err();
            Finding::from(in_original.unwrap_or(error)).on(&self.original)
        });
        let merged = match change? {
            Some(Change::Remove) => {
                return Err(self
                    .original
                    .error("`$patch: delete` cannot delete a whole resource; delete the target itself"));
            }
            Some(change) => target.rewritten(&change)?,
            None => return Ok(target.clone()),
        };
        if merged.is_encrypted() {
            return Ok(merged);
        }
        if patcher.has_reordered {
            return self.overriding(&merged);
        }
        let has_empty_annotations = |resource: &Resource| matches!(resource.root().at(&["metadata", "annotations"]), Ok(Some(annotations)) if annotations.is_empty());
        if has_empty_annotations(&merged) && !has_empty_annotations(target) {
            return merged.edited(&Change::Remove.at(&["metadata", "annotations"]));
        }
        Ok(merged)
    }

    /// With no target: the copy, without the nulls and directives of a patch.
    pub fn added(&self, directory: &str) -> Result<Resource> {
        let mut copy = self.copy.annotated(&[(LOCAL_CONFIG, self.stays_local.then_some("true"))])?;
        if self.strategy == Strategy::Override {
            copy = self.overriding(&copy)?;
        }
        let file = path::join(directory, &copy.identity().file_name());
        Ok(copy.with_path(file))
    }
}

/// Resources with their files, for a message.
pub fn list<'r>(resources: impl Iterator<Item = &'r Resource>) -> String {
    let describe = |resource: &Resource| match (resource.path(), resource.line()) {
        (Some(file), _) => format!("{} in {file}", resource.identity()),
        (None, Some(line)) => format!("{} on line {line}", resource.identity()),
        (None, None) => resource.identity().to_string(),
    };
    let mut all: Vec<_> = resources.map(describe).collect();
    all.sort();
    all.join(", ")
}

/// Merges `sources`, in order, into those of `resources` that `is_target` accepts by their place.
/// A source without a target is added in `directory`.
pub fn merge_all<'s>(
    sources: impl IntoIterator<Item = &'s Source>,
    resources: &mut Vec<Resource>,
    is_target: impl Fn(usize) -> bool,
    directory: &str,
    report: &mut Report,
) {
    let sources: Vec<_> = sources.into_iter().collect();
    let name_of = |identity: &Identity| (identity.group_kind(), identity.name.clone());
    let namespace_of = |resource: &Resource| resource.identity().namespace.to_string();
    let mut candidates: HashMap<_, _> =
        sources.iter().map(|source| (name_of(source.copy.identity()), Candidates::default())).collect();
    for place in (0..resources.len()).filter(|&place| !sources.is_empty() && is_target(place)) {
        if let Some(found) = candidates.get_mut(&name_of(resources[place].identity())) {
            found.entry(namespace_of(&resources[place])).or_default().push(place);
        }
    }

    let mut originals = HashMap::default();
    for source in sources {
        let candidates = candidates.entry(name_of(source.copy.identity())).or_default();
        let merged = source.target(candidates, resources).and_then(|target| match target {
            Some(place) => source.merged_into(&resources[place]).map(|merged| {
                // A target without a namespace takes its source's.
                candidates
                    .entry(namespace_of(&resources[place]))
                    .or_default()
                    .retain(|&other| other != place);
                candidates.entry(namespace_of(&merged)).or_default().push(place);
                originals.entry(place).or_insert(std::mem::replace(&mut resources[place], merged));
            }),
            None => source.added(directory).map(|added| {
                candidates.entry(namespace_of(&added)).or_default().push(resources.len());
                resources.push(added);
            }),
        });
        report.check(merged);
    }
    // Sources that undo each other must not shuffle the target's text at every run.
    for (place, original) in originals {
        if !original.is_encrypted() && original.digest() == resources[place].digest() {
            resources[place] = original;
        }
    }
}
