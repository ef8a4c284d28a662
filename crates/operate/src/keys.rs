//! Metadata keys as people type them: without their kind, or in a spreadsheet's letter case.

use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashMap;
use nephio::metadata;
use sdk::select::Selector;
use sdk::{Report, Result};

use fleet::catalog::nearest_key;
use fleet::topology::Topology;
use fleet::{Fleet, FleetState};

/// The kind of a key that names none: `region` is `Site.region`.
pub const DEFAULT_KIND: &str = "Site";

/// The keys that some packages use.
pub struct Keys {
    used: BTreeSet<String>,
    /// Both by their spelling in lower case.
    keys: HashMap<String, String>,
    kinds: HashMap<String, String>,
}

/// A selector's key that no package has.
pub struct UnknownKey {
    pub key: String,
    pub nearest: Option<String>,
}

impl fmt::Display for UnknownKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "nothing has the key {}", self.key)?;
        self.nearest.iter().try_for_each(|nearest| write!(f, "; did you mean {nearest}?"))
    }
}

impl Keys {
    pub fn new<'k>(used: impl IntoIterator<Item = &'k str>) -> Self {
        let used: BTreeSet<&str> = used.into_iter().collect();
        let folded = |text: &str| (text.to_lowercase(), text.to_owned());
        let kinds = used.iter().filter_map(|key| Some(key.split_once('.')?.0)).chain([DEFAULT_KIND]);
        Self {
            kinds: kinds.map(folded).collect(),
            keys: used.iter().copied().map(folded).collect(),
            used: used.into_iter().map(Into::into).collect(),
        }
    }

    pub fn of_sites(fleet: &Fleet) -> Self {
        Self::new(fleet.sites.keys())
    }

    /// Those that a deployment can be chosen by: its own, its template's and its site's.
    pub fn of_deployments(state: &FleetState) -> Self {
        let fleet = &state.fleet;
        let own =
            state.deployments().map(|package| metadata::gather(&package.resources, &mut Report::default()));
        let own: Vec<_> = own.collect();
        let unlisted = own.iter().chain(fleet.overlay.0.values()).flat_map(|metadata| metadata.keys());
        Self::new(fleet.sites.keys().chain(fleet.templates.keys()).chain(unlisted.map(String::as_str)))
    }

    /// With its kind, and spelt as the other sites spell it.
    pub fn in_full(&self, key: &str) -> Result<String> {
        let known_kind = |(kind, rest): (&str, _)| Some((self.kinds.get(&kind.to_lowercase())?, rest));
        let full = match key.split_once('.').and_then(known_kind) {
            Some((kind, rest)) if !key.starts_with(kind.as_str()) && !key.contains(char::is_lowercase) => {
                format!("{kind}.{}", str::to_lowercase(rest))
            }
            Some((kind, rest)) => format!("{kind}.{rest}"),
            None if key.contains('.') && key.starts_with(char::is_uppercase) => key.into(),
            None => format!("{DEFAULT_KIND}.{key}"),
        };
        let is_selectable = Selector::parse(&full)
            .is_ok_and(|parsed| parsed.0.first().is_some_and(|first| first.key == full));
        if !is_selectable || full.split('.').any(str::is_empty) {
            return Err(format!(
                "{key:?} is not a metadata key; write one such as Site.region, without spaces or commas"
            )
            .into());
        }
        Ok(self.keys.get(&full.to_lowercase()).cloned().unwrap_or(full))
    }

    pub fn contains(&self, key: &str) -> bool {
        self.used.contains(key)
    }

    /// The selector with its keys in full. A key that is in use as it was typed stays as it is.
    pub fn resolve(&self, selector: &Selector) -> (Selector, Vec<UnknownKey>) {
        let (mut resolved, mut unknown) = (selector.clone(), Vec::new());
        for requirement in resolved.0.iter_mut().filter(|requirement| !self.contains(&requirement.key)) {
            if let Ok(full) = self.in_full(&requirement.key) {
                requirement.key = full;
            }
            if !self.contains(&requirement.key) {
                let nearest =
                    nearest_key(&requirement.key, self.used.iter().map(String::as_str)).map(Into::into);
                unknown.push(UnknownKey { key: requirement.key.clone(), nearest });
            }
        }
        (resolved, unknown)
    }
}

/// The keys by which topologies, and templates with Placements of their own, choose sites.
pub fn selected_keys(fleet: &Fleet) -> Vec<String> {
    let mut keys = Vec::new();
    for package in
        fleet.topologies.values().chain(fleet.templates.entries().iter().map(|entry| &entry.package))
    {
        let Some(topology) = Topology::of(package, &mut Report::default()) else { continue };
        let of_sets = topology.site_sets.iter().flat_map(|set| &set.spec.select);
        let of_sites = topology.sites.iter().flat_map(|site| &site.spec.select);
        let of_waves =
            topology.templates.iter().flat_map(|template| &template.spec.rollout).map(|wave| &wave.select);
        let requirements = of_sets.chain(of_sites).chain(of_waves).flat_map(|select| &select.0.0);
        keys.extend(requirements.map(|requirement| requirement.key.clone()));
    }
    keys
}
