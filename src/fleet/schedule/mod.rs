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
mod quantity;
mod seal;
mod standing;
mod status;
mod unreached;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use nephio::annotations::{APPROVED, APPROVED_DATA, UPGRADED};
use nephio::{Area, HelmMode, Infra, PluginType};
use sdk::{Host, Report, Resource, Result, path};

pub use self::foundations::is_needed;
pub use self::ledger::{FILE, Ledger};
use self::objects::Object;
pub use self::output::SHARED;
use self::output::{Found, Previous};
pub use self::seal::{seal_of, source_of};
pub use self::standing::{Standing, State};
use super::id::UNSITED;
use super::upgrade::upgrade;
use super::{Fleet, Package, approval, stamp};

/// One deployment of a site.
struct Member<'f> {
    package: &'f Package,
    standing: Standing,
    /// As the last run recorded it, until this one has decided.
    output: ledger::Output,
    /// Whether version 1 scheduled these very data, and this is the first run since.
    is_upgraded: bool,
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
    mode: HelmMode,
    host: &Host,
    report: &mut Report,
) -> Result<()> {
    upgrade(fleet, report)?;
    unreached::check_sites(fleet, report);
    let mut deployments = std::mem::take(&mut fleet.deployments);
    let judged = report.map(deployments.values_mut(), |package, report| {
        check_directory(package, fleet, report)?;
        unreached::check_deployment(package, fleet, report)?;
        Ok((bind_and_judge(package, fleet)?, take_upgrade_mark(package)?))
    });
    let (outputs, clusters) = (std::mem::take(&mut fleet.outputs), fleet.directory_of(Area::Clusters, ""));

    let mut sites = BTreeMap::new();
    let site = |id| Site { id, members: Vec::new(), previous: Vec::new() };
    for (package, judgement) in deployments.values().zip(judged) {
        let Some((standing, is_upgraded)) = judgement else { continue };
        let id = package.site_id().unwrap_or(UNSITED);
        let output = fleet.ledger.get(&package.id).map(|record| record.output.clone()).unwrap_or_default();
        sites.entry(id).or_insert_with(|| site(id)).members.push(Member {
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
        sites.entry(entry.id()).or_insert_with(|| site(entry.id()));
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

impl<'f> Scheduler<'f> {
    fn site(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Resource>> {
        if self.fleet.settings.infra == Infra::Enforce {
            infra::enforce(site, self.fleet.sites.get(site.id), report);
        }
        let mut objects = self.consistent_objects(site, report)?;
        objects.extend(foundations::still_needed(site, &objects, report));
        seal::record(&mut site.members, &objects, &self.fleet.settings, report)?;

        let clusters = self.fleet.directory_of(Area::Clusters, "");
        let written = output::lay_out(&objects, &site.previous, &path::join(&clusters, site.id))?;
        let mut encrypted: HashMap<&str, Vec<String>> = HashMap::default();
        for object in written.iter().filter(|object| object.resource.is_encrypted()) {
            for owner in object.owners.split(',') {
                encrypted
                    .entry(owner)
                    .or_default()
                    .extend(path::below(&clusters, object.resource.file()).map(Into::into));
            }
        }
        for member in &mut site.members {
            member.output.encrypted = encrypted.remove(&*member.package.id).unwrap_or_default();
            member.output.encrypted.sort_unstable();
            member.output.encrypted.dedup();
        }
        Ok(written.into_iter().map(|object| object.resource).collect())
    }

    /// The new and the kept objects, once every deployment that does not fit among them is held.
    fn consistent_objects(&self, site: &mut Site<'f>, report: &mut Report) -> Result<Vec<Object>> {
        loop {
            let mut attempt = report.branch();
            let mut objects = self.objects_of(site, &mut attempt)?;
            seal::defer_new_rules(site, &mut objects, &mut attempt);
            objects.extend(output::kept_objects(site, &objects, &self.fleet.settings));
            // A new output that contradicts a kept one waits too. An error instead would keep
            // the other deployment from ever being rendered and approved.
            if let Some((new, kept)) = output::conflict(&objects)? {
                let (object, other) = (new.resource.identity(), &kept.owner);
                let reason =
                    format!("its {object} differs from the one that {other} still has on the cluster");
                report.add(
                    new.resource.warning(format!("{} keeps its last output, because {reason}", new.owner)),
                );
                let mut scheduled = site.members.iter_mut().filter(|member| member.standing.is_scheduled());
                let member = scheduled.find(|member| *member.package.id == *new.owner);
                self.hold(member.ok_or_else(|| output::clash(new, kept))?, reason);
                continue;
            }
            let mut reasons = foundations::unfounded(site, &objects)?;
            if reasons.is_empty() {
                report.append(attempt);
                return Ok(objects);
            }
            for member in &mut site.members {
                let Some(reason) = reasons.remove(&member.package.id) else { continue };
                report.findings.extend(
                    member.package.state().map(|state| state.warning(format!("it is held back: {reason}"))),
                );
                self.hold(member, reason);
            }
        }
    }

    /// Its last output stays, and takes from the site what it took before.
    fn hold(&self, member: &mut Member, reason: String) {
        member.standing = Standing::held(reason);
        member.output =
            self.fleet.ledger.get(&member.package.id).map(|record| record.output.clone()).unwrap_or_default();
    }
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
