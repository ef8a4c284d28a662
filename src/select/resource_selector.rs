//! `resourceSelector`: which fields of which kinds hold images or take labels.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::kind::KindPattern;
use super::path::Path;
use super::{Fields, built_in};
use crate::krm::Resource;

/// Which fields of which kinds are edited, besides the built-in ones.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ResourceSelector {
    /// The most specific entry for a kind counts.
    allow: Vec<Filter>,
    /// Wins over `allow`, and covers everything below its paths.
    deny: Vec<Filter>,
    #[serde(skip)]
    added: Vec<AddedField>,
}

/// An image field in the kpt catalog's terms: added to a kind's other paths, and for any group or
/// kind that it leaves out.
#[derive(Clone, Debug)]
struct AddedField {
    group: Option<String>,
    kind: Option<String>,
    path: Path,
}

/// Without either list, `.*` for both.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    /// `Kind.group`, `Kind` in the core group, `*.group` or `*`.
    #[cfg_attr(test, schemars(with = "String"))]
    group_kind: KindPattern,
    /// Paths of image references.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    image: Option<Vec<Path>>,
    /// Paths of labels mappings.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    labels: Option<Vec<Path>>,
    /// Skaffold's own; it has no effect here.
    #[serde(rename = "podSpec")]
    _pod_spec: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Images,
    Labels,
}

impl Purpose {
    /// The key that `.*` looks for.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Images => "image",
            Self::Labels => "metadata",
        }
    }
}

fn path(text: &str) -> Path {
    Path::try_from(text.to_owned()).expect("the built-in paths are valid")
}

fn pattern(text: &str) -> KindPattern {
    KindPattern::try_from(text.to_owned()).expect("the built-in kinds are valid")
}

impl Filter {
    /// `None` if the entry leaves this list out.
    fn paths(&self, purpose: Purpose) -> Option<Vec<Path>> {
        match (purpose, &self.image, &self.labels) {
            (_, None, None) => Some(vec![path(".*")]),
            (Purpose::Images, paths, _) | (Purpose::Labels, _, paths) => paths.clone(),
        }
    }
}

/// Each pattern's paths. It has no list if its entries leave this one out.
type PathsByKind = HashMap<KindPattern, Option<Vec<Path>>>;

fn by_kind(filters: &[Filter], purpose: Purpose) -> PathsByKind {
    let mut lists = PathsByKind::default();
    for filter in filters {
        let list = lists.entry(filter.group_kind.clone()).or_default();
        filter.paths(purpose).into_iter().for_each(|paths| list.get_or_insert_default().extend(paths));
    }
    lists
}

fn built_in_paths(kind: &KindPattern, purpose: Purpose) -> Option<Vec<Path>> {
    let lists = |kinds: &[&str]| kinds.iter().any(|listed| pattern(listed) == *kind);
    match purpose {
        Purpose::Images if lists(built_in::CONFLUENT) => {
            Some(built_in::CONFLUENT_IMAGES.iter().copied().map(path).collect())
        }
        _ => (lists(built_in::ALLOWED) || lists(built_in::CONFLUENT)).then(|| vec![path(".*")]),
    }
}

impl ResourceSelector {
    pub fn extend(&mut self, other: Self) {
        self.allow.extend(other.allow);
        self.deny.extend(other.deny);
    }

    pub fn add_image_field(
        &mut self,
        group: Option<String>,
        kind: Option<String>,
        path: String,
    ) -> Result<(), String> {
        self.added.push(AddedField { group, kind, path: path.try_into()? });
        Ok(())
    }

    /// The fields of each resource. `otherwise` is the path for kinds that nothing allows.
    pub fn fields_of(
        &self,
        resources: &[Resource],
        purpose: Purpose,
        otherwise: Option<&str>,
    ) -> Vec<Arc<Fields>> {
        let (allow, deny) = (by_kind(&self.allow, purpose), by_kind(&self.deny, purpose));
        let fields_of_kind = |group_kind: &str| {
            let patterns = || KindPattern::matching(group_kind);
            let built_in =
                patterns().enumerate().find_map(|(rank, kind)| Some((rank, built_in_paths(&kind, purpose)?)));
            let chosen = patterns()
                .take(built_in.as_ref().map_or(usize::MAX, |(rank, _)| rank + 1))
                .find_map(|kind| allow.get(&kind));
            let allowed = chosen.cloned().flatten().or(built_in.map(|(_, paths)| paths));
            let mut allowed = allowed.unwrap_or_else(|| otherwise.map(path).into_iter().collect());
            let (kind, group) = group_kind.split_once('.').unwrap_or((group_kind, ""));
            let is = |wanted: &Option<String>, actual| {
                wanted.as_deref().is_none_or(|wanted| wanted.is_empty() || wanted == actual)
            };
            let added = self.added.iter().filter(|field| is(&field.group, group) && is(&field.kind, kind));
            allowed.extend(added.map(|field| field.path.clone()));

            let mut denied: Vec<_> =
                patterns().filter_map(|kind| deny.get(&kind)?.clone()).flatten().collect();
            let immutable = built_in::LABELS_DENIED
                .iter()
                .filter(|(kind, _)| purpose == Purpose::Labels && *kind == group_kind);
            for denial in immutable.map(|(_, text)| path(text)) {
                if allowed.iter().any(|path| path.is_at_or_below(&denial)) {
                    // Naming the denial itself lifts it; that field is no labels mapping.
                    allowed.retain(|path| path.text != denial.text);
                } else {
                    denied.push(denial);
                }
            }
            Arc::new(Fields { purpose, allowed, denied })
        };
        let mut known = HashMap::default();
        let fields = resources.iter().map(Resource::identity).map(|identity| {
            known
                .entry((identity.group(), &identity.kind))
                .or_insert_with(|| fields_of_kind(&identity.group_kind()))
                .clone()
        });
        fields.collect()
    }
}
