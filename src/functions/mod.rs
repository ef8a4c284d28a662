//! The four everyday functions.

pub mod images;
pub mod labels;
pub mod merge;
pub mod metadata;

use std::sync::Arc;

use crate::function::{BuiltIn, Config};
use crate::krm::{Context, Finding, GROUP, Resource, Result};
use crate::packages::Layout;
use crate::select::{Fields, Purpose, ResourceSelector};
use crate::yaml::{self, FieldPath, Node, Step};

pub const EVERYDAY: [BuiltIn; 4] = [
    BuiltIn::of::<images::Images>(),
    BuiltIn::of::<labels::Labels>(),
    BuiltIn::of::<metadata::MetadataIndex>(),
    BuiltIn::of::<merge::Merge>(),
];

const SKAFFOLD: (&str, &str) = ("skaffold", "Config");
const CATALOG_GROUP: &str = "fn.kpt.dev";

/// The `resourceSelector` of a skaffold.yaml. The rest of that file is Skaffold's business.
fn skaffold_selector(config: &Config) -> Result<ResourceSelector> {
    let mut selector = ResourceSelector::default();
    for file in config.foreign(SKAFFOLD.0, SKAFFOLD.1) {
        let found = file.root().get("resourceSelector").on(file)?.map(yaml::deserialize).transpose();
        selector.extend(
            found.map_err(|error| error.under(Step::Key("resourceSelector"))).on(file)?.unwrap_or_default(),
        );
    }
    Ok(selector)
}

/// An error about a field of the typed config's `spec`. It names the field and its line if the
/// value was written there, and not in another config form.
fn config_error(config: &Config, kind: &str, field: &[Step], message: String) -> Finding {
    let path = [&[Step::Key("spec")], field].concat();
    let located = config.foreign(GROUP, kind).find_map(|typed| {
        let node = path.iter().try_fold(typed.root(), |node: Node, step| match *step {
            Step::Key(key) => node.get(key).ok()?,
            Step::Index(index) => node.items().nth(index),
        })?;
        Some(Finding::from(node.error(&*message)).at(FieldPath(&path)).on(typed))
    });
    let option = if let [Step::Key(option)] = field { option } else { "" };
    located.unwrap_or_else(|| config.blame(Finding::error(message).at(option)))
}

/// One error that tells of all of a config's faults, if it has any.
fn refuse(faults: impl IntoIterator<Item = Finding>) -> Result<()> {
    const MOST_SHOWN: usize = 100;
    let mut faults = faults.into_iter();
    let mut shown: Vec<_> = faults.by_ref().take(MOST_SHOWN).collect();
    if shown.len() <= 1 {
        return shown.pop().map_or(Ok(()), Err);
    }
    let lines: String = shown.iter().map(|fault| format!("\n  {fault}")).collect();
    let more = if faults.next().is_some() { "more than " } else { "" };
    Err(Finding::error(format!("the config has {more}{} faults:{lines}", shown.len())))
}

/// Refuses a pair such as `stirct=true`, which would be valid data but is surely one of `flags`.
fn check_no_flag_is_misspelt(pairs: &[(String, String)], flags: &[&str]) -> Result<()> {
    let is_misspelt = |(key, value): &&(String, String)| {
        matches!(value.as_str(), "true" | "false")
            && flags.iter().any(|flag| strsim::osa_distance(key, flag) == 1)
    };
    pairs
        .iter()
        .find(is_misspelt)
        .map_or(Ok(()), |(key, _)| Err(yaml::unknown_name("option", key, flags).into()))
}

/// The resources that images and labels may edit, each with the fields of its kind.
fn editable<'r>(
    resources: &'r mut [Resource],
    selector: &ResourceSelector,
    purpose: Purpose,
    otherwise: Option<&str>,
) -> Vec<(&'r mut Resource, Arc<Fields>)> {
    let generated = Layout::of(resources).generated(resources);
    let fields = selector.fields_of(resources, purpose, otherwise);
    let is_editable = |((resource, _), is_generated): &((&mut Resource, _), bool)| {
        !is_generated && !resource.is_local() && !resource.identity().is_kptfile()
    };
    resources.iter_mut().zip(fields).zip(generated).filter(is_editable).map(|(pair, _)| pair).collect()
}
