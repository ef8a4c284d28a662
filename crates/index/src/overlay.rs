//! Out-of-band values as `MetadataOverlay` resources hold them.

use std::collections::{BTreeMap, BTreeSet};

use nephio::Layout;
use nephio::metadata::Overlay;
use sdk::{Context, Finding, GROUP, Manifests, Report, Resource, Result, path};
use yaml::{Change, Node, Stream, Value};

use super::model::{Difference, PackageName, Values};

pub const FILE: &str = "metadata-overlay.yaml";

/// New values by the package's directory and the key; `None` removes the key.
type Changes<'a> = BTreeMap<String, BTreeMap<&'a str, Option<&'a str>>>;

/// Those of an overlay's values that are for a fleet's packages.
pub fn values(overlay: &Overlay) -> Values {
    let mut values = Values::new();
    for (directory, metadata) in &overlay.0 {
        if let Some(package) = PackageName::of_directory(directory) {
            values.extend(metadata.iter().map(|(key, value)| (package.key(key), value.clone())));
        }
    }
    values
}

/// Those in one file, as far as it can be read.
pub fn values_in_file(bytes: Vec<u8>) -> Values {
    let Ok(stream) = Stream::parse(bytes) else { return Values::new() };
    let (_, resources) = Manifests::take_apart(stream, None, &mut Report::default());
    let overlays = resources.iter().filter(|resource| is_overlay(resource));
    overlays.flat_map(|overlay| values(&Overlay(Overlay::packages(overlay).unwrap_or_default()))).collect()
}

/// [`FILE`], and any other that holds an overlay.
pub fn files(resources: &[Resource]) -> BTreeSet<String> {
    let overlays = resources.iter().filter(|resource| is_overlay(resource));
    overlays.map(Resource::file).chain([FILE]).map(Into::into).collect()
}

fn is_overlay(resource: &Resource) -> bool {
    resource.is(GROUP, Overlay::KIND)
}

/// Edits the overlays among `resources`, which are one fleet's, from `old` to `new`.
/// A key changes where it is written. A new one goes to [`FILE`].
pub fn rewrite(resources: &mut Vec<Resource>, old: &Values, new: &Values) -> Result<()> {
    let Difference { stale, fresh } = Difference::between(old, new);
    let removed = stale.into_iter().map(|key| (key, None));
    let (mut changed, mut added) = (Changes::new(), Changes::new());
    for (key, value) in removed.chain(fresh.into_iter().map(|(key, value)| (key, Some(value.as_str())))) {
        let pending = if old.contains_key(key) { &mut changed } else { &mut added };
        pending.entry(key.package.directory()).or_default().insert(&key.name, value);
    }

    if !added.is_empty() {
        let main =
            resources.iter().position(|resource| is_overlay(resource) && resource.path() == Some(FILE));
        let is_at_root =
            |resource: &Resource| is_overlay(resource) && path::directory(resource.file()).is_empty();
        match main.or_else(|| resources.iter().position(is_at_root)) {
            Some(place) => resources[place] = edited(&resources[place], &added, true)?,
            None => {
                let packages = added.iter().map(|(name, keys)| {
                    (name, Value::mapping(keys.iter().filter_map(|(&key, &value)| Some((key, value?)))))
                });
                let overlay = Resource::local(
                    Overlay::KIND,
                    "metadata-overlay",
                    [("packages", Value::mapping(packages))],
                )?;
                resources.push(overlay.with_path(FILE));
            }
        }
    }
    let layout = Layout::of(resources);
    for (place, resource) in resources.iter_mut().enumerate() {
        if is_overlay(resource) && layout.place(place).is_none() {
            *resource = edited(resource, &changed, false)?;
        }
    }

    match values(&Overlay::of(resources, &layout, &mut Report::default())) == *new {
        true => Ok(()),
        false => Err(Finding::error(format!(
            "the MetadataOverlay resources cannot be edited to hold these values; \
             keep one, in {FILE}, that names each package once"
        ))),
    }
}

fn edited(overlay: &Resource, pending: &Changes, may_add: bool) -> Result<Resource> {
    let mut absent: BTreeMap<_, _> = pending.iter().filter(|_| may_add).collect();
    let mut changes = Vec::new();
    for entry in overlay.root().get("packages").on(overlay)?.into_iter().flat_map(Node::entries) {
        let directory = path::clean(&nephio::path_of_id(entry.key));
        let Some(keys) = pending.get(&directory) else { continue };
        absent.remove(&directory);
        changes.extend(
            package_change(Some(entry.value), keys, may_add).map(|change| (entry.key.into(), change)),
        );
    }
    for (directory, keys) in absent {
        changes.extend(package_change(None, keys, may_add).map(|change| (directory.into(), change)));
    }
    Change::any_entries(changes)
        .map_or(Ok(overlay.clone()), |change| overlay.edited(&change.at(&["packages"])))
}

/// A package that loses its last key goes too.
fn package_change<'a>(
    package: Option<Node<'a>>,
    keys: &BTreeMap<&'a str, Option<&'a str>>,
    may_add: bool,
) -> Option<Change<'a>> {
    let written: Vec<_> = package.into_iter().flat_map(Node::entries).map(|entry| entry.key).collect();
    if !may_add && !written.is_empty() && written.iter().all(|key| keys.get(key) == Some(&None)) {
        return Some(Change::Remove);
    }
    let reached = keys.iter().filter(|(key, _)| may_add || written.contains(key));
    Change::any_entries(
        reached.map(|(&key, value)| (key.into(), value.map_or(Change::Remove, Change::set))).collect(),
    )
}
