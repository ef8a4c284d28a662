//! Warns of what a person wrote that reaches no cluster, and is not plainly meant to stay behind.

use std::cell::LazyCell;

use nephio::{Kinds, PluginType, kinds};
use sdk::{GROUP, Report, Resource, Result};

use super::objects::is_object;
use crate::package::is_state;
use crate::{Fleet, Package};

fn triggers_schedule_plugin(resource: &Resource, fleet: &Fleet) -> bool {
    fleet.settings.plugins_of(PluginType::Schedule).any(|plugin| plugin.is_triggered_by(resource.identity()))
}

pub fn check_sites(fleet: &Fleet, report: &mut Report) {
    // An expression may be there to read it.
    let lookups = LazyCell::new(|| {
        let templates = fleet.templates.entries().iter().map(|entry| &entry.package);
        let by_hand = fleet.deployments.values().filter(|package| package.is_placed() != Ok(true));
        let resources =
            templates.chain(fleet.topologies.values()).chain(by_hand).flat_map(|package| &package.resources);
        let texts = resources.map(|resource| resource.document().text());
        texts.filter(|text| text.contains(".get(")).collect::<Vec<_>>()
    });
    for site in fleet.sites.entries() {
        let resources = &site.package.resources;
        let is_stray = |resource: &&Resource| {
            let is_read = || lookups.iter().any(|text| text.contains(resource.identity().kind.as_str()));
            !(resource.identity().is_intent() || resource.is_local() || is_read())
        };
        if let Some(stray) = resources.iter().find(is_stray)
            && !resources.iter().any(|resource| triggers_schedule_plugin(resource, fleet))
        {
            report.add(stray.warning(
                "a site's own resources reach no cluster; move this one to a template or a deployment, or annotate it \
                 config.kubernetes.io/local-config: \"true\" if it only describes the site",
            ));
        }
    }
}

pub fn check_deployment(package: &Package, fleet: &Fleet, report: &mut Report) -> Result<()> {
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
