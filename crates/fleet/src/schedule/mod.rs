//! Scheduling: writes what each cluster applies.
//!
//! A deployment that is prepared and approved gives its objects. Any other gives the objects that
//! it gave last, read back from `clusters/`. Only a deployment that is gone gives none.

mod foundations;
mod helm;
mod infra;
mod ledger;
mod objects;
mod output;
mod seal;
mod site;
mod standing;
mod status;
mod unreached;

use std::collections::BTreeMap;

use foldhash::HashSet;
use nephio::annotations::{APPROVED, APPROVED_DATA, REMOVED, UPGRADED};
use nephio::{Area, HelmMode, PluginType};
use sdk::{Host, Report, Resource, Result, path};

pub use self::foundations::is_needed;
pub use self::infra::is_infra;
pub use self::ledger::{FILE, Ledger, Record};
pub use self::objects::is_object;
pub use self::output::SHARED;
use self::output::{Found, Previous};
pub use self::seal::{seal_of, source_of};
use self::site::{Member, Scheduler, Site};
pub use self::standing::{Standing, State};
use super::failure::{self, Attempt, OnFault};
use super::id::UNSITED;
use super::upgrade::upgrade;
use super::{Fleet, Package, approval, stamp};

#[derive(Clone, Copy)]
pub struct Options {
    pub helm: HelmMode,
    pub on_fault: OnFault,
    /// Whether what only awaits a person's approval is scheduled, or removed, as if it had it.
    pub assumes_approval: bool,
}

/// The IDs of the deployments that have objects among `outputs`.
pub fn deployments_with_output(fleet: &Fleet) -> Result<HashSet<&str>> {
    let mut ids = HashSet::default();
    for output in &fleet.outputs {
        ids.extend(fleet.ledger.owners(output)?);
    }
    Ok(ids)
}

/// `others` are the resources outside the fleet's packages; `schedule.yaml` is one of them.
pub fn schedule(
    fleet: &mut Fleet,
    others: &mut Vec<Resource>,
    options: Options,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    upgrade(fleet, report)?;
    unreached::check_sites(fleet, report);
    check_freezes(fleet, report);
    let leaving = if options.assumes_approval { awaiting_removal(fleet) } else { HashSet::default() };
    let mut deployments = std::mem::take(&mut fleet.deployments);
    let judged = report.map(deployments.values_mut(), |package, report| {
        let standing = match options.on_fault.attempt(report, |report| judge(package, fleet, report))? {
            Attempt::Done(standing)
                if options.assumes_approval && standing.state == State::AwaitingApproval =>
            {
                Standing::once_approved(package)
            }
            Attempt::Done(standing) => standing,
            Attempt::Failed(fault) => Standing::new(State::Failed, failure::reason(package, &fault)),
        };
        Ok((standing, !fleet.is_frozen(&package.id) && take_upgrade_mark(package)?))
    });
    let (outputs, clusters) = (std::mem::take(&mut fleet.outputs), fleet.directory_of(Area::Clusters, ""));

    let mut sites: BTreeMap<_, _> = fleet.freezes.keys().map(|id| (id.as_str(), Site::new(id))).collect();
    for (package, judgement) in deployments.values().zip(judged) {
        let Some((standing, is_upgraded)) = judgement else { continue };
        if leaving.contains(&package.id) {
            continue;
        }
        let id = package.site_id().unwrap_or(UNSITED);
        let output = fleet.ledger.get(&package.id).map(|record| record.output.clone()).unwrap_or_default();
        sites.entry(id).or_insert_with(|| Site::new(id)).members.push(Member {
            package,
            standing,
            output,
            is_upgraded,
        });
    }
    let needs_scheduling = |resource: &Resource| {
        infra::is_infra(resource)
            || fleet
                .settings
                .plugins_of(PluginType::Schedule)
                .any(|plugin| plugin.is_triggered_by(resource.identity()))
    };
    for entry in
        fleet.sites.entries().iter().filter(|entry| entry.package.resources.iter().any(needs_scheduling))
    {
        sites.entry(entry.id()).or_insert_with(|| Site::new(entry.id()));
    }
    // What is on a site that has no deployment left goes; what kweave did not write stays.
    let mut kept = Vec::new();
    let found = report.map(outputs, |resource, _| {
        let owners = match fleet.ledger.owner_list(&resource)? {
            Some(owners) => owners.to_owned(),
            None => unrecorded_owner(&resource, &clusters, &deployments).unwrap_or_default().into(),
        };
        Found::of(resource, &owners, &clusters)
    });
    for found in found.into_iter().flatten() {
        match found {
            Found::Ours(previous) => {
                if let Some(site) = sites.get_mut(previous.site()) {
                    site.previous.push(previous);
                }
            }
            Found::Foreign(resource) => kept.push(resource),
        }
    }
    let scheduler =
        Scheduler { fleet, helm: helm::Charts::new(options.helm, host), host, on_fault: options.on_fault };
    let written = report.map(sites.values_mut(), |site, report| scheduler.output_of(site, report));
    kept.extend(written.into_iter().flatten().flatten());
    status::write(fleet, sites.values(), others)?;
    drop(sites);
    (fleet.deployments, fleet.outputs) = (deployments, kept);
    Ok(())
}

fn check_freezes(fleet: &Fleet, report: &mut Report) {
    for (site, freeze) in fleet.freezes.iter().filter(|(site, _)| fleet.sites.get(site).is_none()) {
        report.add(freeze.resource.warning(format!(
            "there is no site {site:?}{}; any output that it had stays until `kweave site thaw {site}`",
            fleet.sites.suggestion(site)
        )));
    }
}

/// The IDs of the deployments that go once their removal, or a parent's, is approved.
fn awaiting_removal(fleet: &Fleet) -> HashSet<String> {
    let is_marked = |package: &Package| package.get(&REMOVED) == Ok(true) && !fleet.is_frozen(&package.id);
    let leaves = |package: &&Package| {
        is_marked(package) || (package.is_placed() == Ok(true) && fleet.parents_of(package).any(is_marked))
    };
    fleet.deployments.values().filter(leaves).map(|package| package.id.clone()).collect()
}

/// An approval that no run has seen yet is bound to the data before anything is written for it.
fn judge(package: &mut Package, fleet: &Fleet, report: &mut Report) -> Result<Standing> {
    check_directory(package, fleet, report)?;
    if !failure::has_failed(package) {
        unreached::check_deployment(package, fleet, report)?;
    }
    let standing = Standing::of(package, fleet)?;
    if standing.is_scheduled() && (package.recorded(APPROVED_DATA)?.is_none() || !package.get(&APPROVED)?) {
        approval::approve(package)?;
    }
    Ok(standing)
}

fn take_upgrade_mark(package: &mut Package) -> Result<bool> {
    let Some(mark) = package.recorded(UPGRADED)? else { return Ok(false) };
    let is_unchanged = mark == stamp::of(package.data_digest());
    package.record(&[(UPGRADED, None)])?;
    Ok(is_unchanged)
}

/// An encrypted file that `schedule.yaml` does not list is ours if its deployment has that file.
fn unrecorded_owner<'d>(
    output: &Resource,
    clusters: &str,
    deployments: &'d BTreeMap<String, Package>,
) -> Option<&'d str> {
    let file = path::below(clusters, output.file()).filter(|_| output.is_encrypted())?;
    let package = path::ancestors(file).find_map(|id| deployments.get(id))?;
    let has_file =
        package.resources.iter().any(|own| Some(package.file_of(own)) == path::below(&package.id, file));
    has_file.then_some(&package.id)
}

fn check_directory(package: &Package, fleet: &Fleet, report: &mut Report) -> Result<()> {
    let (name, shared) = (path::file_name(&package.id), output::SHARED);
    let Some(state) = package.state() else { return Ok(()) };
    if package.id.contains(',') || name == shared {
        return Err(state
            .error(format!("a deployment cannot be named {shared} or have a comma in its ID; rename it")));
    }
    let Some(site) = package.site_id() else { return Ok(()) };
    if name < shared {
        report.add(state.warning(format!(
            "{name} sorts before {shared}, so kubectl applies it before its Namespace exists; rename it"
        )));
    }
    if fleet.sites.get(site).is_none() && !package.is_placed()? {
        report.add(state.warning(format!(
            "there is no site {site:?}{}; add sites/{site}/, or move the deployment",
            fleet.sites.suggestion(site)
        )));
    }
    Ok(())
}

/// What a deployment would put on its cluster if it were approved. No program is run for it.
pub fn preview(package: &Package, mode: HelmMode) -> Result<Vec<Resource>> {
    let host = Host::default();
    let objects = match mode {
        HelmMode::Flux => {
            objects::of_package(package, &helm::Charts::new(mode, &host), &mut Report::default())?
        }
        HelmMode::Template => objects::with_unrendered_charts(package)?,
    };
    objects.iter().map(|object| object.for_cluster(None)).collect()
}
