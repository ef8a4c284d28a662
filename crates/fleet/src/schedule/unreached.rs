//! Warns of what a person wrote that reaches no cluster, and is not plainly meant to stay behind.

use std::collections::BTreeSet;

use nephio::{Kinds, PluginType, kinds};
use sdk::{GROUP, Report, Resource, Result, path};

use crate::catalog::Entry;
use crate::model::Fleet;
use crate::objects::is_object;
use crate::package::{Package, is_state};
use crate::site::SiteState;

pub struct Unreached<'f> {
    fleet: &'f Fleet,
    /// The texts of the templates' and topologies' resources that look others up.
    lookups: Vec<&'f str>,
}

fn lookups_in<'p>(packages: impl Iterator<Item = &'p Package>) -> impl Iterator<Item = &'p str> {
    let texts = packages.flat_map(|package| &package.resources).map(|resource| resource.document().text());
    texts.filter(|text| text.contains(".get("))
}

fn unused_override(resource: &Resource) -> sdk::Finding {
    resource.warning("this override is for a deployment that does not exist; it belongs in overrides/<site id>/<deployment name>/")
}

impl<'f> Unreached<'f> {
    pub fn new(fleet: &'f Fleet) -> Self {
        Self {
            fleet,
            lookups: lookups_in(fleet.templates.packages().chain(fleet.topologies.values())).collect(),
        }
    }

    /// `stored` are the IDs of the deployments that the store has.
    pub fn check_fleet(&self, stored: &BTreeSet<&str>, report: &mut Report) {
        let sites = &self.fleet.sites;
        for (site, freeze) in self.fleet.freezes.iter().filter(|(site, _)| sites.get(site).is_none()) {
            report.add(freeze.resource.warning(format!(
                "there is no site {site:?}{}; any output that it had stays until `kweave site thaw {site}`",
                sites.suggestion(site)
            )));
        }
        for (file, resources) in self.fleet.overrides.files() {
            if !path::ancestors(file).any(|id| sites.get(id).is_some() || stored.contains(id)) {
                report.findings.extend(resources.first().map(unused_override));
            }
        }
    }

    pub fn check_site(&self, site: &SiteState, report: &mut Report) {
        if let Some(entry) = self.fleet.sites.get(&site.id) {
            self.check_own_resources(entry, site, report);
            for (file, resources) in self.fleet.overrides.files_of(&site.id) {
                if !path::ancestors(file).any(|id| site.deployments.contains_key(id)) {
                    report.findings.extend(resources.first().map(unused_override));
                }
            }
        }
        for package in site.deployments.values().filter(|package| package.state.failure.is_none()) {
            // A fault in an annotation is reported when the objects are made.
            _ = check_deployment(package, self.fleet, report);
        }
    }

    fn check_own_resources(&self, entry: &Entry, site: &SiteState, report: &mut Report) {
        let is_stray = |resource: &&Resource| {
            // An expression may be there to read it.
            let by_hand = lookups_in(site.deployments.values().filter(|package| !package.state.is_placed()));
            let is_read = || {
                self.lookups
                    .iter()
                    .copied()
                    .chain(by_hand)
                    .any(|text| text.contains(resource.identity().kind.as_str()))
            };
            !(resource.identity().is_intent() || resource.is_local() || is_read())
        };
        let is_trigger = |resource: &Resource| {
            self.fleet
                .settings
                .plugins_of(PluginType::Schedule)
                .any(|plugin| plugin.is_triggered_by(resource.identity()))
        };
        let resources = &entry.package.resources;
        if let Some(stray) = resources.iter().find(is_stray)
            && !resources.iter().any(is_trigger)
        {
            report.add(stray.warning(
                "a site's own resources reach no cluster; move this one to a template or a deployment, or annotate it \
                 config.kubernetes.io/local-config: \"true\" if it only describes the site",
            ));
        }
    }
}

fn check_deployment(package: &Package, fleet: &Fleet, report: &mut Report) -> Result<()> {
    for resource in &package.resources {
        let identity = resource.identity();
        let has_effect = is_object(resource)?
            || (identity.is_helm_chart() && !resource.is_local())
            || [kinds::TOPOLOGY_GROUP, kinds::INFRA_GROUP].contains(&identity.group())
            || fleet.settings.plugins.iter().any(|plugin| plugin.is_triggered_by(identity));
        if has_effect {
            return Ok(());
        }
    }
    let first =
        package.resources.iter().find(|resource| !is_state(resource) && resource.identity().group() != GROUP);
    if let Some(resource) = first.filter(|_| package.site_id().is_some()) {
        report.add(resource.warning(
            "every resource of this deployment is local-config or only speaks to kweave, so nothing of it reaches the \
             cluster; annotate what should fn.kweave.dev/apply: \"true\"",
        ));
    }
    Ok(())
}
