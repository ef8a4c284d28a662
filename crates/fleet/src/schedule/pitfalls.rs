//! Warnings of objects that may stop Flux, depending on what the cluster has and how it is set up.

use std::collections::BTreeSet;

use nephio::SyncTool;
use sdk::{Report, Resource, path};

use super::definitions::Definitions;
use super::members::Site;
use super::output::Written;
use crate::model::Fleet;
use crate::order::Order;

/// How many objects a warning names.
const MOST_LISTED: usize = 3;

pub fn check(written: &[Written], site: &Site, order: &Order, fleet: &Fleet, report: &mut Report) {
    let definitions = Definitions::of(written.iter().map(|object| &object.resource));
    let releases =
        written.iter().filter(|object| object.resource.is("helm.toolkit.fluxcd.io", "HelmRelease"));
    let with_charts: BTreeSet<_> =
        releases.flat_map(|release| release.owners.split(',').map(path::file_name)).collect();
    let is_adrift = |object: &Resource| {
        let identity = object.identity();
        identity.namespace.is_empty()
            && definitions.knows(identity)
            && !definitions.is_cluster_scoped(identity)
    };
    let is_too_early = |object: &Written| {
        let follows_a_chart = || {
            let before = order.before(path::file_name(&object.owners), |_| false);
            before.iter().any(|name| with_charts.contains(name))
        };
        let is_ordered = match fleet.settings.sync {
            // What deployments share is applied before all of them.
            Some(SyncTool::Flux) => !object.owners.contains(','),
            tool => tool.is_some(),
        };
        let is_safe = || definitions.knows(object.resource.identity()) || (is_ordered && follows_a_chart());
        !with_charts.is_empty() && !is_safe()
    };
    let suspects: Vec<_> =
        written.iter().filter(|object| is_adrift(&object.resource) || is_too_early(object)).collect();
    for member in site.members.iter().filter(|member| member.ships() && !suspects.is_empty()) {
        let own =
            || suspects.iter().filter(|object| object.owners.split(',').any(|owner| owner == member.id()));
        let adrift = own().filter(|object| is_adrift(&object.resource));
        if let Some(objects) = list(adrift.map(|object| object.resource.identity().to_string())) {
            report.add(member.package.warning(format!(
                "Flux refuses an object that names no namespace, and kubectl takes its context's; set \
                 metadata.namespace on {objects}, or add a Namespace.workload.plugin.nephio.org"
            )));
        }
        let early = own().filter(|object| is_too_early(object));
        if let Some(kinds) = list(early.map(|object| object.resource.identity().group_kind())) {
            report.add(member.package.warning(format!(
                "no deployment gives a CRD for {kinds}. If a chart of this site installs it, Flux stops before it \
                 has applied that chart; set spec.sync in the Fleet, and give such objects to one deployment that \
                 comes `after` the chart's"
            )));
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> Option<String> {
    let items: BTreeSet<_> = items.collect();
    let listed = Vec::from_iter(items.iter().take(MOST_LISTED).map(String::as_str)).join(", ");
    match items.len() {
        0 => None,
        count if count <= MOST_LISTED => Some(listed),
        count => Some(format!("{listed} and {} more", count - MOST_LISTED)),
    }
}
