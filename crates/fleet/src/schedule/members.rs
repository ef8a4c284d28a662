//! A site and its deployments while they are scheduled.

use std::collections::BTreeMap;

use nephio::SyncTool;
use sdk::{Finding, Report, Result, path};
use yaml::Digest;

use crate::fault::{self, Attempt};
use crate::model::Fleet;
use crate::objects::{SHARED, seal_of};
use crate::options::Options;
use crate::package::Package;
use crate::record::Output;
use crate::site::{Outputs, Previous, SiteState};
use crate::standing::{Phase, Standing};
use crate::state::Approval;
use crate::{approval, file_names, judge};

/// One deployment of a site.
#[derive(Clone)]
pub struct Member<'s> {
    pub package: &'s Package,
    pub standing: Standing,
    /// As it is to be after this run.
    pub approval: Approval,
    /// As the last run recorded it, until this one has decided.
    pub output: Output,
    /// The digest of the objects that it has on the cluster.
    pub present: Digest,
    pub needs_person: bool,
    /// Whether those are not the ones that a person approved.
    pub is_mixed: bool,
    pub is_frozen: bool,
}

#[derive(Clone)]
pub struct Site<'s> {
    /// As it was before scheduling.
    pub state: &'s SiteState,
    pub members: Vec<Member<'s>>,
    pub previous: Vec<Previous>,
    /// The owners in [`SiteState::conflicted`] that are no deployments, and whose objects are now written anew or gone.
    pub settled: Vec<String>,
    /// By ID: the deployments that are gone and whose output stays.
    pub leaving: BTreeMap<String, Leaving>,
}

#[derive(Clone)]
pub struct Leaving {
    pub reason: String,
    /// The digest of the objects that stay.
    pub seal: Digest,
}

impl<'s> Site<'s> {
    pub fn of(
        state: &'s SiteState,
        previous: Vec<Previous>,
        fleet: &Fleet,
        options: &Options,
        report: &mut Report,
    ) -> Result<Self> {
        let outputs = Outputs { ours: previous, foreign: Vec::new() };
        let (seals, mut members) = (outputs.seals(), Vec::new());
        for package in state.deployments.values() {
            let judge = |report: &mut Report| {
                check_directory(package, fleet, report)?;
                Ok((judge::by_itself(package, fleet)?, approval::needs_person(package, &fleet.settings)?))
            };
            let (standing, needs_person) =
                match options.on_fault_of(&package.id, fleet).attempt(report, judge)? {
                    Attempt::Done(judgement) => judgement,
                    Attempt::Failed(fault) => {
                        (Standing::new(Phase::Failed, fault::reason(package, &fault)), false)
                    }
                };
            let (present, record) = (seals.get(package.id.as_str()).copied(), state.record_of(&package.id));
            // A person may have settled a conflict by checking out the other side.
            let other_side = record.and_then(|record| record.other_side.as_deref()).filter(|other| {
                other.seal == Some(present.unwrap_or_else(|| seal_of([])))
                    && !state.conflicted.contains(&package.id)
            });
            let is_sealed = needs_person || record.is_some_and(|record| record.output.seal.is_some());
            members.push(Member {
                package,
                approval: package.state.approval.clone(),
                output: other_side.or(record.map(|record| &*record.output)).cloned().unwrap_or_default(),
                present: present.unwrap_or_else(|| seal_of([])),
                needs_person,
                is_mixed: (is_sealed || state.conflicted.contains(&package.id))
                    && judge::is_mixed(state, &package.id, present),
                is_frozen: fleet.is_frozen(&package.id),
                standing,
            });
        }
        drop(seals);
        Ok(Self { state, members, previous: outputs.ours, settled: Vec::new(), leaving: BTreeMap::new() })
    }

    pub fn id(&self) -> &'s str {
        &self.state.id
    }

    pub fn member(&self, id: &str) -> Option<&Member<'s>> {
        let place = self.members.binary_search_by(|member| member.package.id.as_str().cmp(id)).ok()?;
        Some(&self.members[place])
    }
}

impl Member<'_> {
    pub fn id(&self) -> &str {
        &self.package.id
    }

    /// Whether its objects are made in this run, to be shipped or to be approved.
    pub fn is_candidate(&self) -> bool {
        matches!(self.standing.phase, Phase::Scheduled | Phase::AwaitingApproval)
            && self.package.site_id().is_some()
    }

    /// Whether its output is written anew.
    pub fn ships(&self) -> bool {
        self.standing.is_scheduled() && !self.is_frozen
    }

    pub fn fail(&mut self, fault: &Finding) {
        self.standing = Standing::new(Phase::Failed, fault::reason(self.package, fault));
    }
}

fn check_directory(package: &Package, fleet: &Fleet, report: &mut Report) -> Result<()> {
    let name = path::file_name(&package.id);
    let Some(resource) = package.deployment_resource() else { return Ok(()) };
    if package.id.contains(',') || name == SHARED {
        return Err(resource
            .error(format!("a deployment cannot be named {SHARED} or have a comma in its ID; rename it")));
    }
    let Some(site) = package.site_id() else { return Ok(()) };
    if let Some(ignored) = package.id.split('/').find(|part| file_names::is_ignored_by_flux(part)) {
        let message =
            format!("Flux leaves out a directory named {ignored}, so it would apply none of this; rename it");
        if fleet.settings.sync == Some(SyncTool::Flux) {
            return Err(resource.error(message));
        }
        report.add(resource.warning(message));
    }
    if name < SHARED {
        report.add(resource.warning(format!(
            "{name} sorts before {SHARED}, so kubectl applies it before its Namespace exists; rename it"
        )));
    }
    if fleet.sites.get(site).is_none() && !package.state.is_placed() {
        report.add(resource.warning(format!(
            "there is no site {site:?}{}; add sites/{site}/, or move the deployment",
            fleet.sites.suggestion(site)
        )));
    }
    Ok(())
}
