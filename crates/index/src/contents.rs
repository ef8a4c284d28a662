//! A fleet's files, as the rows that stand for them.

use std::collections::BTreeSet;

use foldhash::HashMap;
use nephio::metadata::{self, Metadata};
use sdk::{Report, Resource, Result};

use super::model::{Key, PackageName, PackageState, PackageType, Packages, Values};
use super::overlay;
use fleet::{FleetState, Package, approval};
use operate::Keys;

pub struct Contents {
    /// The Fleet's name.
    pub fleet: String,
    pub packages: Packages,
    /// What each package's own resources say. A deployment's copies of its template's values are
    /// left out: it inherits those, and so the template's overlay too.
    pub gathered: Values,
    pub overlay: Values,
    pub overlay_files: BTreeSet<String>,
    /// The keys by which topologies choose sites.
    selected_keys: Vec<String>,
}

impl Contents {
    /// The fleet lies at the root of its resources, which are `others`.
    pub fn of(stored: &FleetState, others: &[Resource], report: &mut Report) -> Result<Self> {
        let fleet = &stored.fleet;
        if fleet.resource.name().is_empty() {
            return Err(fleet.resource.error("the index knows a fleet by its name; give it a metadata.name"));
        }
        // Loading the fleet has reported on its templates and sites already.
        let listed = |package: &Package| metadata::gather(&package.resources, &mut Report::default());
        let templates: HashMap<_, _> =
            fleet.templates.entries().iter().map(|entry| (entry.id(), listed(&entry.package))).collect();

        let catalogs = [(PackageType::Template, &fleet.templates), (PackageType::Site, &fleet.sites)];
        let packages = catalogs
            .into_iter()
            .flat_map(|(package_type, catalog)| {
                catalog.entries().iter().map(move |entry| (package_type, &entry.package))
            })
            .chain(fleet.topologies.values().map(|package| (PackageType::Topology, package)))
            .chain(stored.deployments().map(|package| (PackageType::Deployment, package)));
        let described = report.map(packages, |(package_type, package), report| {
            let (state, metadata) = match package_type {
                PackageType::Template | PackageType::Site => (PackageState::default(), listed(package)),
                PackageType::Topology => (state_of(package), metadata::gather(&package.resources, report)),
                PackageType::Deployment => deployment(package, stored, &templates, report),
            };
            Ok((PackageName { package_type, id: package.id.clone() }, state, metadata))
        });

        let (mut packages, mut gathered) = (Vec::new(), Vec::new());
        for (name, state, metadata) in described.into_iter().flatten() {
            gathered.extend(metadata.into_iter().map(|(key, value)| (name.key(key), value)));
            packages.push((name, state));
        }
        Ok(Self {
            fleet: fleet.resource.name().into(),
            packages: packages.into_iter().collect(),
            gathered: gathered.into_iter().collect(),
            overlay: overlay::values(&fleet.overlay),
            overlay_files: overlay::files(others),
            selected_keys: operate::selected_keys(fleet),
        })
    }

    /// A site's key in lower case that names no kind is one of `Site`, unless it is in use as it is.
    pub fn key_in_full(&self, typed: &Key) -> Key {
        let of_sites = self
            .gathered
            .keys()
            .chain(self.overlay.keys())
            .filter(|key| key.package.package_type == PackageType::Site);
        let keys = Keys::new(
            of_sites.map(|key| key.name.as_str()).chain(self.selected_keys.iter().map(String::as_str)),
        );
        if typed.package.package_type != PackageType::Site || keys.contains(&typed.name) {
            return typed.clone();
        }
        let is_plain = typed.name.starts_with(char::is_lowercase) && !typed.name.contains('.');
        let full = keys.in_full(&typed.name).ok().filter(|full| is_plain || keys.contains(full));
        full.map_or_else(|| typed.clone(), |full| typed.package.key(full))
    }

    /// " (did you mean …?)" for a package that is not here, or nothing.
    pub fn suggestion(&self, name: &PackageName) -> String {
        let distance = |known: &PackageName| match known.id.strip_suffix(&name.id) {
            Some(above) if above.ends_with('/') => 1,
            _ if sdk::path::below(&name.id, &known.id).is_some() => 1,
            _ => strsim::osa_distance(&name.id, &known.id),
        };
        let ranked = self
            .packages
            .keys()
            .map(|known| (distance(known), known.package_type != name.package_type, known));
        match ranked.filter(|(distance, ..)| *distance <= 2).min() {
            Some((.., known)) => format!(" (did you mean the {} {:?}?)", known.package_type.name(), known.id),
            None => String::new(),
        }
    }
}

fn state_of(package: &Package) -> PackageState {
    let template = package.spec_field("templateId").map(nephio::path_of_id);
    PackageState { template, prepared: Some(package.state.is_prepared), ..PackageState::default() }
}

fn deployment(
    package: &Package,
    stored: &FleetState,
    templates: &HashMap<&str, Metadata>,
    report: &mut Report,
) -> (PackageState, Metadata) {
    let state = PackageState {
        site: package.site_id().map(Into::into),
        approved: Some(approval::holds(package)),
        scheduled_template: stored.scheduled_template(&package.id).map(nephio::path_of_id),
        ..state_of(package)
    };
    let mut own = metadata::gather(&package.resources, report);
    if let Some(template) = state.template.as_deref().and_then(|id| templates.get(id)) {
        own.retain(|key, value| template.get(key) != Some(value));
    }
    (state, own)
}
