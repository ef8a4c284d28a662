//! Which sites the Site and Sites resources of a topology stand for.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use sdk::{Finding, Report, Result};
use yaml::Change;

use super::provision;
use crate::catalog::Entry;
use crate::id::parse_id;
use crate::model::Fleet;
use crate::package::Package;
use crate::topology::{SiteSpec, Stated, Topology};

/// By the resource's name. `None` stands for a site whose provisioning waits, or for an error.
pub type SitesByName<'p, 'f> = HashMap<&'p str, Option<Vec<&'f Arc<Entry>>>>;

pub fn sites_by_name<'p, 'f>(
    topology: &Topology<'p>,
    fleet: &'f Fleet,
    report: &mut Report,
) -> SitesByName<'p, 'f> {
    let mut named = SitesByName::default();
    for site in &topology.sites {
        let found = report
            .check(resolve(site, topology, fleet).map_err(|error| topology.blame(error, site.resource)));
        named.insert(site.resource.name(), found.flatten().map(|entry| vec![entry]));
    }
    for set in &topology.site_sets {
        let selector = set.spec.select.as_ref().ok_or_else(|| {
            topology.blame("it needs spec.select; add metadata or an expression".to_owned(), set.resource)
        });
        let found =
            report.check(selector).map(|select| (select, fleet.sites.select(&select.0).collect::<Vec<_>>()));
        if let Some((select, _)) = found.as_ref().filter(|(_, sites)| sites.is_empty()) {
            report.add(topology.blame(
                Finding::warning(format!("no site matches {}", fleet.sites.describe(&select.0))),
                set.resource,
            ));
        }
        named.insert(set.resource.name(), found.map(|(_, sites)| sites));
    }
    named
}

fn resolve<'f>(
    site: &Stated<SiteSpec>,
    topology: &Topology,
    fleet: &'f Fleet,
) -> Result<Option<&'f Arc<Entry>>> {
    if let Some(id) = provision::wanted_id(site, topology, fleet)? {
        return Ok(fleet.sites.get(&id));
    }
    let advice = "or set provisionIfNotFound: true";
    match (&site.spec.site_id, &site.spec.select) {
        (Some(_), Some(_)) => Err("it has both siteId and select; keep one".to_owned().into()),
        (Some(text), None) => {
            let id = parse_id(text)?;
            let missing = || {
                format!(
                    "there is no site {text:?}{}; add sites/{id}/, correct the ID, {advice}",
                    fleet.sites.suggestion(&id)
                )
            };
            Ok(Some(fleet.sites.get(&id).ok_or_else(missing)?))
        }
        (None, Some(select)) => {
            let kept = fleet
                .chosen_by(site, topology.package)?
                .and_then(|id| fleet.sites.get(id))
                .filter(|entry| entry.matches(&select.0));
            let found = kept.or_else(|| fleet.sites.select(&select.0).next());
            Ok(Some(found.ok_or_else(|| {
                format!(
                    "no site matches {}; add one, correct the selector, {advice}",
                    fleet.sites.describe(&select.0)
                )
            })?))
        }
        (None, None) => Err(format!("it names no site; add spec.siteId or spec.select, {advice}").into()),
    }
}

/// Every site that a package selects, each once. Its errors are reported when it is planned.
pub fn selected_sites<'f>(package: &Package, fleet: &'f Fleet) -> Vec<&'f Arc<Entry>> {
    let unseen = &mut Report::default();
    let named = Topology::of(package, unseen).map(|topology| sites_by_name(&topology, fleet, unseen));
    let mut seen = HashSet::default();
    let mut sites: Vec<_> = named
        .into_iter()
        .flat_map(HashMap::into_values)
        .flatten()
        .flatten()
        .filter(|site| seen.insert(site.id()))
        .collect();
    sites.sort_by_key(|site| site.id());
    sites
}

/// Writes `status.siteId` into each Site that selected or provisioned its site, so that it keeps it.
pub fn record_choices(package: &mut Package, fleet: &Fleet) -> Result<()> {
    let mut chosen = HashMap::default();
    if let Some(topology) = Topology::of(package, &mut Report::default()) {
        for site in topology
            .sites
            .iter()
            .filter(|site| site.spec.site_id.is_none() || site.spec.provision_if_not_found)
        {
            let found = resolve(site, &topology, fleet).ok().flatten();
            if let Some(found) = found.filter(|found| site.chosen() != Ok(Some(found.id()))) {
                chosen.insert((site.resource.identity().clone(), site.resource.digest()), found.id());
            }
        }
    }
    for resource in package
        .resources
        .iter_mut()
        .filter(|resource| !chosen.is_empty() && resource.identity().kind == "Site")
    {
        if let Some(&id) = chosen.get(&(resource.identity().clone(), resource.digest())) {
            *resource = resource.edited(&Change::set(id).at(&["status", "siteId"]))?;
        }
    }
    Ok(())
}
