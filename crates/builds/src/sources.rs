//! Flux's HelmRepositories and OCIRepositories, which a HelmRelease names and which may stand anywhere.

use serde_json::Value as Json;
use yaml::{Document, parallel};

use crate::Builder;
use crate::output::{self, kind_of, text_at};

const GROUP: &str = "source.toolkit.fluxcd.io";

/// Each with its file.
pub struct Sources(Vec<(String, Document)>);

impl Sources {
    pub fn read(builder: &Builder) -> Self {
        let in_file = |file: &str| {
            let bytes = sdk::read_file(builder.top.join(file)).ok()?;
            let documents = output::parse(bytes).ok()?.into_iter();
            Some(Vec::from_iter(
                documents.filter(|found| kind_of(found).0 == GROUP).map(|found| (file.into(), found)),
            ))
        };
        let sources = builder.inventory.sources().iter().filter(|source| source.has_tool_objects());
        Self(parallel::map(sources, |source| in_file(&source.file)).into_iter().flatten().flatten().collect())
    }

    /// What `reference` names. One among the `built` objects comes first. Of several in the repository, it
    /// is the one in the namespace, and then the one nearest to `file`.
    pub fn find(&self, reference: &Json, namespace: &str, built: &[Document], file: &str) -> Option<Json> {
        let namespace = reference["namespace"].as_str().unwrap_or(namespace);
        let is_named = |found: &Document| {
            kind_of(found) == (GROUP, reference["kind"].as_str().unwrap_or_default())
                && reference["name"] == text_at(found, &["metadata", "name"])
        };
        let nearness =
            |other: &str| file.split('/').zip(other.split('/')).take_while(|(own, its)| own == its).count();
        let of_files = self.0.iter().map(|(other, found)| (nearness(other), found));
        let candidates = of_files
            .chain(built.iter().map(|found| (usize::MAX, found)))
            .filter(|(_, found)| is_named(found));
        let best = candidates.max_by_key(|(nearness, found)| {
            (text_at(found, &["metadata", "namespace"]) == namespace, *nearness)
        });
        Some(best?.1.root().to_json())
    }
}
