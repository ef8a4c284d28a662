//! Lists packages by their metadata. The database gives the keys that a selector names, and
//! [`Selector`] itself decides, so an expression means here what it means in a Placement.

use std::collections::BTreeMap;

use anyhow::Result;
use nephio::metadata::Metadata;
use sdk::select::Selector;
use serde_json::Value;

use super::model::{Answer, PackageState, PackageType, Values};
use super::sql::{FleetRows, Scope};
use operate::{Keys, UnknownKey};

pub struct Search {
    pub package_type: PackageType,
    pub selector: Selector,
    /// What a package's site must match.
    pub site: Option<Selector>,
    /// What a package's template must match.
    pub template: Option<Selector>,
}

impl Search {
    /// The matches with their effective metadata, in the order of their IDs.
    pub(super) fn answer(&self, rows: &mut FleetRows) -> Result<Answer> {
        let mut unknown_keys = Vec::new();
        let mut found = matching(rows, self.package_type, &self.selector, &mut unknown_keys)?;
        if let Some(selector) = &self.site {
            let sites = matching(rows, PackageType::Site, selector, &mut unknown_keys)?;
            found.retain(|_, state| state.site.as_ref().is_some_and(|id| sites.contains_key(id)));
        }
        if let Some(selector) = &self.template {
            let templates = matching(rows, PackageType::Template, selector, &mut unknown_keys)?;
            found.retain(|_, state| state.template.as_ref().is_some_and(|id| templates.contains_key(id)));
        }
        let ids = found.keys().map(String::as_str).collect();
        let mut metadata = by_id(rows.effective(self.package_type, Scope::Ids(ids))?);

        let columns: &[&str] = match self.package_type {
            PackageType::Template | PackageType::Site => &["id", "metadata"],
            PackageType::Topology => &["id", "prepared", "metadata"],
            PackageType::Deployment => {
                &["id", "prepared", "approved", "site", "template", "metadata", "scheduledTemplate"]
            }
        };
        let row = |(id, state): (String, PackageState)| {
            let metadata = Value::from_iter(metadata.remove(&id).unwrap_or_default());
            match self.package_type {
                PackageType::Template | PackageType::Site => vec![id.into(), metadata],
                PackageType::Topology => vec![id.into(), state.prepared.into(), metadata],
                PackageType::Deployment => vec![
                    id.into(),
                    state.prepared.into(),
                    state.approved.into(),
                    state.site.into(),
                    state.template.into(),
                    metadata,
                    state.scheduled_template.into(),
                ],
            }
        };
        let columns = columns.iter().map(|&column| column.into()).collect();
        Ok(Answer { columns, rows: found.into_iter().map(row).collect(), unknown_keys })
    }
}

fn matching(
    rows: &mut FleetRows,
    package_type: PackageType,
    selector: &Selector,
    unknown_keys: &mut Vec<UnknownKey>,
) -> Result<BTreeMap<String, PackageState>> {
    let mut selector = selector.clone();
    let mut metadata = values_for(rows, package_type, &selector)?;
    let is_in_use = |key: &String| metadata.values().any(|values| values.contains_key(key));
    if !selector.0.iter().all(|requirement| is_in_use(&requirement.key)) {
        let used = rows.keys(package_type)?;
        let unknown;
        (selector, unknown) = Keys::new(used.iter().map(String::as_str)).resolve(&selector);
        unknown_keys.extend(unknown);
        metadata = values_for(rows, package_type, &selector)?;
    }
    let packages = rows.packages(package_type)?.into_iter().map(|(name, state)| (name.id, state));
    Ok(packages
        .filter(|(id, _)| selector.matches(|key| Some(metadata.get(id)?.get(key)?.as_str())))
        .collect())
}

fn values_for(
    rows: &mut FleetRows,
    package_type: PackageType,
    selector: &Selector,
) -> Result<BTreeMap<String, Metadata>> {
    let keys = selector.0.iter().map(|requirement| requirement.key.as_str()).collect();
    rows.effective(package_type, Scope::Keys(keys)).map(by_id)
}

fn by_id(values: Values) -> BTreeMap<String, Metadata> {
    let mut packages: BTreeMap<_, Metadata> = BTreeMap::new();
    for (key, value) in values {
        packages.entry(key.package.id).or_default().insert(key.name, value);
    }
    packages
}
