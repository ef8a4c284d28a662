//! A package's metadata: gathered from its resources, inherited, and overlaid.

use std::collections::BTreeMap;

use foldhash::HashSet;
use sdk::{Context, GROUP, Report, Resource, Result, path};
use yaml::Node;
use yaml::limits::Limit;

use super::Layout;
use crate::annotations::{METADATA, When};
use crate::kinds;

static SIZE_RATIO: Limit = Limit::new(100, "times the resource's own size", "KWEAVE_MAX_METADATA_RATIO");

pub type Metadata = BTreeMap<String, String>;

/// The keys that `resources`, in their order, give.
pub fn gather<'r>(resources: impl IntoIterator<Item = &'r Resource>, report: &mut Report) -> Metadata {
    let mut found: BTreeMap<String, (&str, &Resource)> = BTreeMap::new();
    for resource in
        resources.into_iter().filter(|resource| resource.identity().group() == kinds::METADATA_GROUP)
    {
        for (key, value) in report.check(keys_of(resource)).unwrap_or_default() {
            if let Some((old, other)) = found.get(&key).filter(|(old, _)| *old != value) {
                let place = other.path().map(|file| format!(" in {file}")).unwrap_or_default();
                let other = other.identity();
                report.add(resource.warning(format!(
                    "{key} is {value:?} here and {old:?} in {other}{place}; this later one counts"
                )));
            }
            found.insert(key, (value, resource));
        }
    }
    found.into_iter().map(|(key, (value, _))| (key, value.into())).collect()
}

fn keys_of(resource: &Resource) -> Result<Vec<(String, &str)>> {
    let room = resource.document().text().len().saturating_mul(SIZE_RATIO.get());
    let mut flattener = Flattener { keys: Vec::new(), room };
    if let (When::Here, Some(spec)) = (resource.get(&METADATA)?, resource.root().get("spec").on(resource)?) {
        flattener.flatten(resource.identity().kind.to_string(), spec).on(resource)?;
    }
    Ok(flattener.keys)
}

struct Flattener<'a> {
    keys: Vec<(String, &'a str)>,
    /// In bytes. Each key repeats the path above it, so a short text can give a vast amount.
    room: usize,
}

impl<'a> Flattener<'a> {
    fn flatten(&mut self, key: String, node: Node<'a>) -> yaml::Result<()> {
        let size = key.len() + node.text().map_or(0, str::len);
        self.room = self.room.checked_sub(size).ok_or_else(|| {
            node.error(format!(
                "it gives too much metadata, since each key repeats those above it: {}",
                SIZE_RATIO.exceeded()
            ))
        })?;
        for entry in node.unique_entries()? {
            self.flatten(format!("{key}.{}", entry.key), entry.value)?;
        }
        for (index, item) in node.items().enumerate() {
            self.flatten(format!("{key}.{index}"), item)?;
        }
        self.keys.extend(node.text().map(|text| (key, text)));
        Ok(())
    }
}

/// A deployment's metadata before its own overlay: its template's, then its own. A value that it
/// only holds as a copy of the template's does not hide the template's overlay.
pub fn inherit(own: Metadata, template: &Metadata, template_overlay: Option<&Metadata>) -> Metadata {
    let mut metadata = template.clone();
    metadata.extend(template_overlay.into_iter().flat_map(Metadata::clone));
    metadata.extend(own.into_iter().filter(|(key, value)| template.get(key) != Some(value)));
    metadata
}

/// The metadata that `MetadataOverlay` resources set, by the package's directory from the root.
#[derive(Default)]
pub struct Overlay(pub BTreeMap<String, Metadata>);

impl Overlay {
    pub const KIND: &str = "MetadataOverlay";

    /// An overlay names packages from its fleet's root, or from its own Kptfile's directory. One
    /// inside a fleet's package is only content.
    pub fn of(resources: &[Resource], layout: &Layout, report: &mut Report) -> Self {
        let overlays = resources
            .iter()
            .enumerate()
            .filter(|&(index, overlay)| overlay.is(GROUP, Self::KIND) && layout.place(index).is_none());
        let mut overlays: Vec<_> = overlays.map(|(_, overlay)| overlay).collect();
        overlays.sort_by_key(|overlay| overlay.position());
        let mut roots = if overlays.is_empty() { HashSet::default() } else { kptfile_directories(resources) };
        roots.extend(layout.fleets.iter().map(|&fleet| path::directory(resources[fleet].file())));

        let mut all = Self::default();
        for overlay in overlays {
            let root = path::ancestors(overlay.file())
                .find(|directory| roots.contains(directory))
                .unwrap_or_default();
            for (package, metadata) in report.check(Self::packages(overlay)).unwrap_or_default() {
                all.0.entry(path::join(root, &package)).or_default().extend(metadata);
            }
        }
        all
    }

    /// One overlay's packages, as it names them.
    pub fn packages(overlay: &Resource) -> Result<BTreeMap<String, Metadata>> {
        overlay.check_fields(&["apiVersion", "kind", "metadata", "packages"])?;
        let packages: Option<BTreeMap<String, BTreeMap<String, Option<String>>>> =
            overlay.field("packages")?;
        let package = |(name, values): (String, BTreeMap<_, Option<_>>)| {
            (
                path::clean(&crate::path_of_id(&name)),
                values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
            )
        };
        Ok(packages.into_iter().flatten().map(package).collect())
    }

    pub fn get(&self, directory: &str) -> Option<&Metadata> {
        self.0.get(directory)
    }

    pub fn laid_over(&self, mut metadata: Metadata, directory: &str) -> Metadata {
        metadata.extend(self.get(directory).into_iter().flat_map(Metadata::clone));
        metadata
    }
}

pub fn kptfile_directories(resources: &[Resource]) -> HashSet<&str> {
    let files = resources.iter().filter_map(Resource::path);
    files.filter(|file| path::file_name(file) == "Kptfile").map(path::directory).collect()
}
