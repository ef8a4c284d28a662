//! Sites that a Site resource makes from a site template and merges.

use std::collections::BTreeMap;

use kweave_merge::merge_all;
use nephio::Area;
use sdk::{Finding, GROUP, Report, Resource, Result, path};
use yaml::DigestVersion::{V1, V2};
use yaml::{Digester, Value};

use super::child::has_respelt_resource;
use crate::catalog::Entry;
use crate::topology::{SiteSpec, Sources, Stated, Topology};
use crate::{Fleet, Package, parse_id};

const MARK_KIND: &str = "ProvisionedSite";
const MARK_FILE: &str = "provisioned-site.yaml";

/// A field of the mark that a provisioned site carries.
fn marked<'e>(site: &'e Entry, field: &str) -> Option<&'e str> {
    let mark = site.package.resources.iter().find(|resource| resource.is(GROUP, MARK_KIND))?;
    mark.root().text_at(&["spec", field]).ok()?
}

/// The Site resource that made this site, if one did.
pub fn provisioner_of(site: &Entry) -> Option<&str> {
    marked(site, "site")
}

/// The ID of the site that this Site provisions and follows, if it does.
pub fn wanted_id(site: &Stated<SiteSpec>, topology: &Topology, fleet: &Fleet) -> Result<Option<String>> {
    if !site.spec.provision_if_not_found || (site.spec.site_id.is_some() && site.spec.select.is_some()) {
        return Ok(None);
    }
    let default_id = || format!("provisioned/{}-{}", topology.package.id, site.resource.name());
    let id = parse_id(&site.spec.site_id.clone().unwrap_or_else(default_id))?;
    let owner = fleet.owner_name(topology.package, site.resource);
    let existing = fleet.sites.get(&id);
    let is_own = existing.is_some_and(|existing| marked(existing, "site") == Some(&owner));

    let is_found = match &site.spec.select {
        Some(select) => {
            let keeps_own =
                is_own && site.chosen()? == Some(&id) && existing.is_some_and(|own| own.matches(&select.0));
            !keeps_own && fleet.sites.select(&select.0).any(|found| marked(found, "site").is_none())
        }
        None => site.spec.site_id.is_some() && existing.is_some() && !is_own,
    };
    if !is_found && existing.is_some() && !is_own {
        return Err(format!(
            "sites/{id} exists, and this Site did not make it; rename the Site, or name that site by siteId"
        )
        .into());
    }
    Ok((!is_found).then_some(id))
}

/// The sites of `parents` that are new, or whose inputs have changed. Of two Sites that name one
/// new ID, the first makes it and the second then finds it.
pub fn provision<'p>(
    parents: impl IntoIterator<Item = &'p Package>,
    fleet: &Fleet,
    report: &mut Report,
) -> Vec<Package> {
    let made = report.map(parents, |parent, report| {
        let Some(topology) = Topology::of(parent, &mut Report::default()) else { return Ok(Vec::new()) };
        let mut made = Vec::new();
        for site in &topology.sites {
            // An ID's faults are reported when the topology is planned.
            let Ok(Some(id)) = wanted_id(site, &topology, fleet) else { continue };
            let package = make(id, site, &topology, fleet, report)
                .map_err(|error| topology.blame(error, site.resource));
            made.extend(report.check(package).flatten().map(|package| (package, site.resource.clone())));
        }
        Ok(made)
    });
    let mut by_id = BTreeMap::new();
    made.into_iter()
        .flatten()
        .flatten()
        .for_each(|(package, site)| _ = by_id.entry(package.id.clone()).or_insert((package, site)));

    let all_ids = fleet
        .sites
        .entries()
        .iter()
        .map(Entry::id)
        .chain(by_id.keys().map(String::as_str))
        .filter(|_| !by_id.is_empty());
    for (inner, outer) in all_ids.flat_map(|id| path::ancestors(id).map(move |outer| (id, outer))) {
        if let Some((_, site)) =
            by_id.get(outer).or(by_id.get(inner).filter(|_| fleet.sites.get(outer).is_some()))
        {
            report.add(site.error(format!("sites/{inner} would lie inside sites/{outer}, and one site cannot hold another; choose another siteId")));
        }
    }
    by_id.into_values().map(|(package, _)| package).collect()
}

fn make(
    id: String,
    site: &Stated<SiteSpec>,
    topology: &Topology,
    fleet: &Fleet,
    report: &mut Report,
) -> Result<Option<Package>> {
    let template = site
        .spec
        .provision_template_id
        .as_deref()
        .map(|id| super::versions::template_by_id(id, fleet))
        .transpose()?;
    let sources = match topology.sources(&site.spec.merge, &fleet.settings)? {
        Sources::Ready(sources) => sources,
        Sources::Waiting(source) => {
            let message =
                format!("provisioning waits until the merge source {} is prepared", source.identity());
            report.add(topology.blame(Finding::warning(message), site.resource));
            return Ok(None);
        }
    };
    let [old_digest, digest] = [V1, V2].map(|version| {
        let mut digester = Digester::default();
        if let Some(template) = template {
            digester.digest(template.digest(version));
        }
        for source in &sources {
            digester.digest(source.digest(version));
        }
        digester.finish().to_string()
    });
    let is_current =
        |site: &&Entry| marked(site, "inputsDigest").is_some_and(|then| then == digest || then == old_digest);
    let current = fleet.sites.get(&id).filter(is_current);
    // A version 1 digest stays in its mark, which is an input of the site's deployments. Where a
    // spelling is unusual, it cannot vouch for the site.
    if current.is_some_and(|site| old_digest == digest && site.digest(V1) == site.digest(V2)) {
        return Ok(None);
    }

    let directory = fleet.directory_of(Area::Sites, &id);
    let mut resources = template.map_or(Ok(Vec::new()), |template| template.instantiate(&directory))?;
    merge_all(&sources, &mut resources, |_| true, &directory, report);
    resources.retain(|resource| !resource.is(GROUP, MARK_KIND));
    let spec = Value::mapping([
        ("site", fleet.owner_name(topology.package, site.resource)),
        ("inputsDigest", digest),
    ]);
    resources.push(
        Resource::local(MARK_KIND, "provisioned", [("spec", spec)])?
            .with_path(path::join(&directory, MARK_FILE)),
    );
    resources.sort_by(|first, second| first.position().cmp(&second.position()));
    let made = Package::new(id, directory, resources);
    Ok(current.is_none_or(|site| has_respelt_resource(&site.package, &made)).then_some(made))
}
