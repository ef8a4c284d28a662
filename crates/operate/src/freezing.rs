//! Writes and removes the Freeze resources of sites.

use std::collections::BTreeMap;

use fleet::Fleet;
use fleet::freeze::{self, FreezeSpec};
use sdk::{Resource, Result, path};
use yaml::Value;

/// Gives each of these sites that Freeze, or with `None` none. One that is there keeps its file and comments.
pub fn set(
    specs: &BTreeMap<&str, Option<FreezeSpec>>,
    fleet: &Fleet,
    resources: &mut Vec<Resource>,
) -> Result<()> {
    let existing: foldhash::HashSet<_> =
        specs.keys().filter_map(|site| Some(fleet.freezes.get(*site)?.resource.position())).collect();
    resources.retain(|resource| !existing.contains(&resource.position()));
    for (site, spec) in specs {
        let Some(spec) = spec else { continue };
        let mut fields = serde_json::to_value(spec).map_err(|error| error.to_string())?;
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let new = Resource::local(freeze::KIND, freeze::NAME, [("spec", Value::from(fields))])?;
        resources.push(match fleet.freezes.get(*site) {
            Some(old) => {
                let spec = new.root().get("spec")?.map_or(yaml::Change::Remove, yaml::Change::set);
                old.resource.with_data_of(&old.resource.edited(&spec.at(&["spec"]))?)?
            }
            None => new.with_path(path::join(fleet.root(), &format!("{}/{site}.yaml", freeze::DIRECTORY))),
        });
    }
    Ok(())
}
