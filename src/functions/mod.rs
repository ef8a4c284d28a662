//! The four everyday functions.

pub mod images;
pub mod labels;
pub mod merge;
pub mod metadata;

use std::sync::Arc;

use crate::function::{BuiltIn, Config};
use crate::krm::{Context, Resource, Result};
use crate::packages::Layout;
use crate::select::{Fields, Purpose, ResourceSelector};
use crate::yaml::{self, Step};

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
