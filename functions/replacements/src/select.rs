//! Chooses resources by their names, labels and annotations.

use sdk::Resource;
use sdk::annotations::{LEGACY_PATH, PATH};
use sdk::select::Selector;
use yaml::Node;

use crate::dialect::Dialect;
use crate::pattern::Pattern;

/// A part that is missing matches anything.
#[derive(Default)]
pub struct Selection {
    pub group: Option<Pattern>,
    pub version: Option<Pattern>,
    pub kind: Option<Pattern>,
    pub name: Option<Pattern>,
    pub namespace: Option<Pattern>,
    pub labels: Selector,
    pub annotations: Selector,
}

impl Selection {
    pub fn matches(&self, resource: &Resource) -> bool {
        self.matches_names(resource) && self.matches_metadata(resource)
    }

    /// As an entry of `reject`. An empty one rejects nothing.
    pub fn rejects(&self, resource: &Resource, dialect: &Dialect) -> bool {
        let has_names = self.names().any(|(_, pattern)| pattern.is_some());
        let has_selectors = !self.labels.0.is_empty() || !self.annotations.0.is_empty();
        if dialect.rejects_by_either_part {
            return (has_names && self.matches_names(resource))
                || (has_selectors && self.matches_metadata(resource));
        }
        (has_names || has_selectors) && self.matches(resource)
    }

    /// For messages: `kind Service, name web`.
    pub fn describe(&self) -> String {
        let parts = self.names().filter_map(|(part, pattern)| Some(format!("{part} {}", pattern?.text)));
        let parts: Vec<_> = parts.collect();
        if parts.is_empty() { "an empty selector".into() } else { parts.join(", ") }
    }

    fn names(&self) -> impl Iterator<Item = (&str, Option<&Pattern>)> {
        let patterns = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        ["group", "version", "kind", "name", "namespace"].into_iter().zip(patterns.map(Option::as_ref))
    }

    fn matches_names(&self, resource: &Resource) -> bool {
        let identity = resource.identity();
        let is =
            |pattern: &Option<Pattern>, text| pattern.as_ref().is_none_or(|pattern| pattern.matches(text));
        is(&self.kind, &identity.kind)
            && is(&self.name, &identity.name)
            && is(&self.group, identity.group())
            && is(&self.version, sdk::path::file_name(&identity.api_version))
            && is(&self.namespace, namespace_of(resource))
    }

    fn matches_metadata(&self, resource: &Resource) -> bool {
        let value = |field, key: &str| {
            resource.root().at(&["metadata", field, key]).ok().flatten().and_then(Node::text_even_if_null)
        };
        self.labels.matches(|key| value("labels", key))
            && self.annotations.matches(|key| match key {
                PATH | LEGACY_PATH => value("annotations", key).or(resource.path()),
                _ => value("annotations", key),
            })
    }
}

/// As in kustomize, a resource without a namespace is in `default`.
pub fn namespace_of(resource: &Resource) -> &str {
    match resource.identity().namespace.as_str() {
        "" => "default",
        namespace => namespace,
    }
}
