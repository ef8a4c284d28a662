//! `resourceSelector`: which fields of which kinds a function edits.

use foldhash::HashMap;
use serde::Deserialize;

use super::by_kind::ByKind;
use super::kind::KindPattern;
use super::path::Path;
use super::{FieldRules, Fields, KindPaths, PathList};
use crate::krm::{Identity, Resource};

/// Which fields of which kinds are edited, besides the built-in ones.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceSelector {
    /// The most specific entry for a kind counts.
    allow: Vec<Filter>,
    /// Wins over `allow`, and covers everything below its paths.
    deny: Vec<Filter>,
    #[serde(skip)]
    added: Vec<AddedField>,
}

/// A field in the kpt catalog's terms: added to a kind's other paths, and for any group or
/// kind that it leaves out.
#[derive(Clone, Debug)]
struct AddedField {
    group: Option<String>,
    kind: Option<String>,
    path: Path,
}

/// Without any list, `.*` for all.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    /// `Kind.group`, `Kind` in the core group, `*.group` or `*`.
    #[schemars(with = "String")]
    group_kind: KindPattern,
    /// Paths of image references.
    #[schemars(with = "Option<Vec<String>>")]
    image: Option<Vec<Path>>,
    /// Paths of labels mappings.
    #[schemars(with = "Option<Vec<String>>")]
    labels: Option<Vec<Path>>,
    /// Paths of annotations mappings.
    #[schemars(with = "Option<Vec<String>>")]
    annotations: Option<Vec<Path>>,
    /// Skaffold's own; it has no effect here.
    #[serde(rename = "podSpec")]
    _pod_spec: Option<Vec<String>>,
}

fn path(text: &str) -> Path {
    Path::try_from(text.to_owned()).expect("the built-in paths are valid")
}

fn pattern(text: &str) -> KindPattern {
    KindPattern::try_from(text.to_owned()).expect("the built-in kinds are valid")
}

impl Filter {
    /// `None` if the entry leaves this list out.
    fn paths(&self, list: PathList) -> Option<Vec<Path>> {
        if self.image.is_none() && self.labels.is_none() && self.annotations.is_none() {
            return Some(vec![path(".*")]);
        }
        match list {
            PathList::Image => self.image.clone(),
            PathList::Labels => self.labels.clone(),
            PathList::Annotations => self.annotations.clone(),
        }
    }
}

/// Each pattern's paths. It has no list if its entries leave this one out.
type PathsByKind = HashMap<KindPattern, Option<Vec<Path>>>;

fn by_kind(filters: &[Filter], list: PathList) -> PathsByKind {
    let mut lists = PathsByKind::default();
    for filter in filters {
        let known = lists.entry(filter.group_kind.clone()).or_default();
        if let Some(paths) = filter.paths(list) {
            known.get_or_insert_default().extend(paths);
        }
    }
    lists
}

fn built_in_paths(table: &[KindPaths], kind: &KindPattern) -> Option<Vec<Path>> {
    let entry = table.iter().find(|entry| entry.kinds.iter().any(|listed| pattern(listed) == *kind))?;
    Some(entry.paths.iter().copied().map(path).collect())
}

impl ResourceSelector {
    pub fn extend(&mut self, other: Self) {
        self.allow.extend(other.allow);
        self.deny.extend(other.deny);
    }

    /// Each list that `other` has takes the place of this one's.
    pub(super) fn overlay(&mut self, other: Self) {
        if !other.allow.is_empty() {
            self.allow = other.allow;
        }
        if !other.deny.is_empty() {
            self.deny = other.deny;
        }
    }

    pub fn add_field(
        &mut self,
        group: Option<String>,
        kind: Option<String>,
        path: String,
    ) -> Result<(), String> {
        self.added.push(AddedField { group, kind, path: path.try_into()? });
        Ok(())
    }

    /// `otherwise` is the path for kinds that nothing allows.
    pub fn select(self, rules: &'static FieldRules, otherwise: Option<&str>) -> Selection {
        Selection {
            rules,
            allow: by_kind(&self.allow, rules.list),
            deny: by_kind(&self.deny, rules.list),
            added: self.added,
            otherwise: otherwise.map(path),
            known: ByKind::new(),
        }
    }
}

/// A resourceSelector together with a function's own rules.
pub struct Selection {
    rules: &'static FieldRules,
    allow: PathsByKind,
    deny: PathsByKind,
    added: Vec<AddedField>,
    otherwise: Option<Path>,
    known: ByKind<Fields>,
}

impl Selection {
    pub fn fields_of(&self, resource: &Resource) -> &Fields {
        self.known.get_or_insert(resource.identity(), || self.fields_of_kind(resource.identity()))
    }

    /// The most specific entry counts. The resourceSelector's wins over a built-in one of its rank.
    fn allowed_paths(&self, patterns: &[KindPattern]) -> Option<Vec<Path>> {
        let built_in = || patterns.iter().find_map(|kind| built_in_paths(self.rules.allowed, kind));
        for kind in patterns {
            if let Some(chosen) = self.allow.get(kind) {
                return chosen.clone().or_else(built_in);
            }
            if let Some(paths) = built_in_paths(self.rules.allowed, kind) {
                return Some(paths);
            }
        }
        None
    }

    fn fields_of_kind(&self, identity: &Identity) -> Fields {
        let patterns: Vec<_> = KindPattern::matching(&identity.group_kind()).collect();
        let mut allowed =
            self.allowed_paths(&patterns).unwrap_or_else(|| self.otherwise.iter().cloned().collect());
        let is = |wanted: &Option<String>, actual: &str| {
            wanted.as_deref().is_none_or(|wanted| wanted.is_empty() || wanted == actual)
        };
        let added = self
            .added
            .iter()
            .filter(|field| is(&field.group, identity.group()) && is(&field.kind, &identity.kind));
        allowed.extend(added.map(|field| field.path.clone()));

        let mut denied: Vec<_> =
            patterns.iter().filter_map(|kind| self.deny.get(kind)?.clone()).flatten().collect();
        for denial in patterns.iter().filter_map(|kind| built_in_paths(self.rules.denied, kind)).flatten() {
            if allowed.iter().any(|path| path.is_at_or_below(&denial)) {
                // Naming the denial itself lifts it, and does not select that field.
                allowed.retain(|path| path.text != denial.text);
            } else {
                denied.push(denial);
            }
        }
        Fields::new(self.rules, allowed, denied)
    }
}
