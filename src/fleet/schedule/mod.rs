//! Scheduling: writes what each cluster applies.
//!
//! A deployment that is prepared and approved gives its objects. Any other gives the objects that
//! it gave last, read back from `clusters/`. Only a deployment that is gone gives none.

mod helm;
mod infra;
mod ledger;
mod objects;
mod output;
mod quantity;
mod standing;
mod status;

use std::collections::BTreeMap;

use foldhash::HashSet;
use nephio::annotations::APPROVED_DIGEST;
use nephio::{Area, HelmMode, Infra, PluginType};
use sdk::{Host, Report, Resource, Result, path};

pub use self::ledger::Ledger;
pub use self::output::owners;
use self::output::{Found, Previous};
pub use self::standing::{Standing, State};
use super::id::UNSITED;
use super::{Fleet, Package, approval};

/// One deployment of a site.
struct Member<'f> {
    package: &'f Package,
    standing: Standing,
    /// The quantities that its output takes from the site, under `infra: Enforce`.
    uses: infra::Uses,
}

struct Site<'f> {
    id: &'f str,
    members: Vec<Member<'f>>,
    previous: Vec<Previous>,
}

struct Scheduler<'f> {
    fleet: &'f Fleet,
    helm: helm::Charts<'f>,
    host: &'f Host,
}

/// The IDs of the deployments that have objects among `outputs`.
pub fn deployments_with_output(outputs: &[Resource]) -> Result<HashSet<&str>> {
    let owners = outputs.iter().map(owners).collect::<Result<Vec<_>>>()?;
    Ok(owners.into_iter().flatten().collect())
}

/// `others` are the resources outside the fleet's packages; `schedule.yaml` is one of them.
pub fn schedule(
    fleet: &mut Fleet,
    others: &mut Vec<Resource>,
    mode: HelmMode,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    let mut deployments = std::mem::take(&mut fleet.deployments);
    let standings = report.map(deployments.values_mut(), |package, report| {
        check_directory(package, fleet, report)?;
        bind_and_judge(package, fleet)
    });
    let (outputs, clusters) = (std::mem::take(&mut fleet.outputs), fleet.directory_of(Area::Clusters, ""));

    let mut sites = BTreeMap::new();
    let site = |id| Site { id, members: Vec::new(), previous: Vec::new() };
    for (package, standing) in
        deployments.values().zip(standings).filter_map(|(package, standing)| Some((package, standing?)))
    {
        let id = package.site_id().unwrap_or(UNSITED);
        let uses = fleet.ledger.get(&package.id).map(|record| record.output.uses.clone()).unwrap_or_default();
        sites.entry(id).or_insert_with(|| site(id)).members.push(Member { package, standing, uses });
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
        sites.entry(entry.id()).or_insert_with(|| site(entry.id()));
    }
    // What is on a site that has no deployment left goes; what kweave did not write stays.
    let mut kept = Vec::new();
    for found in report.map(outputs, |resource, _| Found::of(resource, &clusters)).into_iter().flatten() {
        match found {
            Found::Ours(previous) => {
                if let Some(site) = sites.get_mut(previous.site()) {
                    site.previous.push(previous);
                }
            }
            Found::Foreign(resource) => kept.push(resource),
        }
    }
    let scheduler = Scheduler { fleet, helm: helm::Charts::new(mode, host), host };
    let written = report.map(sites.values_mut(), |site, report| scheduler.site(site, report));
    kept.extend(written.into_iter().flatten().flatten());
    status::write(fleet, sites.values(), others)?;
    drop(sites);
    (fleet.deployments, fleet.outputs) = (deployments, kept);
    Ok(())
}

/// An approval that no run has seen yet is bound to the data before anything is written for it.
fn bind_and_judge(package: &mut Package, fleet: &Fleet) -> Result<Standing> {
    let standing = Standing::of(package, fleet)?;
    if standing.is_scheduled() && package.recorded(APPROVED_DIGEST)?.is_none() {
        approval::grant(package, package.data_digest())?;
    }
    Ok(standing)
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

impl<'f> Scheduler<'f> {
    fn site(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Resource>> {
        if self.fleet.settings.infra == Infra::Enforce {
            infra::enforce(site, self.fleet.sites.get(site.id), report);
        }
        loop {
            let mut attempt = report.branch();
            let mut objects = self.objects_of(site, &mut attempt)?;
            objects.extend(output::kept_objects(site, &objects, &self.fleet.settings));
            // A new output that contradicts a kept one waits too. An error instead would keep
            // the other deployment from ever being rendered and approved.
            let Some((new, kept)) = output::conflict(&objects)? else {
                report.append(attempt);
                return output::lay_out(
                    objects,
                    &site.previous,
                    &self.fleet.directory_of(Area::Clusters, site.id),
                );
            };
            let reason = format!(
                "its {} differs from the one that {} still has on the cluster",
                new.resource.identity(),
                kept.owner
            );
            let member = site
                .members
                .iter_mut()
                .find(|member| *member.package.id == *new.owner && member.standing.is_scheduled());
            member.ok_or_else(|| output::clash(new, kept))?.standing = Standing::held(reason.clone());
            report
                .add(new.resource.warning(format!("{} keeps its last output, because {reason}", new.owner)));
        }
    }
}

/// What a deployment would put on its cluster if it were approved. No program is run for it.
pub fn preview(package: &Package) -> Result<Vec<Resource>> {
    let host = Host::default();
    let objects =
        objects::of_package(package, &helm::Charts::new(HelmMode::Flux, &host), &mut Report::default())?;
    objects.iter().map(|object| object.for_cluster(None)).collect()
}
