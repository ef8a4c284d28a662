//! One site's output, from its deployments and from what is there already.

use std::collections::BTreeMap;

use nephio::{Area, Infra};
use sdk::{Finding, Report, Result, path};

use super::encrypted::EncryptedFiles;
use super::gate::{self, Decision, Gate, Proposal};
use super::making::{Made, Maker};
use super::members::{Leaving, Member, Site};
use super::output::Written;
use super::{Scheduler, foundations, infra, output, records, spelling, waiting};
use crate::fault::{Attempt, OnFault};
use crate::judge;
use crate::model::Fleet;
use crate::objects::{Object, seal_of};
use crate::options::Options;
use crate::package::Package;
use crate::record::Hidden;
use crate::standing::{Phase, Standing};
use crate::validation::SchemaCache;

/// What kweave writes into the site's directory, or `None` if that stays as it is; and the gate's proposals.
type Settled = (Option<Vec<Written>>, Vec<Proposal>);

pub fn settle(site: &mut Site, scheduler: &Scheduler, report: &mut Report) -> Result<Settled> {
    let Scheduler { fleet, maker, options, schemas, encrypted, .. } = scheduler;
    let settler = Settler { fleet, maker, options, schemas, encrypted };
    if options.assumes_approval {
        for member in
            site.members.iter_mut().filter(|member| member.standing.phase == Phase::AwaitingApproval)
        {
            member.standing = judge::once_approved(member.package);
        }
    }
    if maker.fleet.is_site_frozen(site.id()) {
        return Ok((None, settler.proposals_of_frozen(site)));
    }
    // Each round sets aside one deployment whose fault is not to stop the run.
    loop {
        let tolerates = |member: &Member| options.on_fault_of(member.id(), maker.fleet) == OnFault::KeepGoing;
        if !site.members.iter().any(|member| {
            tolerates(member) && (member.is_candidate() || member.standing.phase == Phase::Failed)
        }) {
            return settler.new_output(site, report);
        }
        let members = site.members.clone();
        let fault = match OnFault::KeepGoing.attempt(report, |report| settler.new_output(site, report))? {
            Attempt::Done(settled) => return Ok(settled),
            Attempt::Failed(fault) => fault,
        };
        site.members = members;
        match site
            .members
            .iter_mut()
            .find(|member| member.is_candidate() && is_about(&fault, member, maker.fleet))
        {
            Some(culprit) if tolerates(culprit) => culprit.fail(&fault),
            _ if options.on_fault == OnFault::Stop => return Err(fault),
            // A schedule plugin works on the whole site.
            _ => {
                site.members
                    .iter_mut()
                    .filter(|member| member.is_candidate())
                    .for_each(|member| member.fail(&fault));
                return Ok((None, Vec::new()));
            }
        }
    }
}

fn is_about(fault: &Finding, member: &Member, fleet: &Fleet) -> bool {
    let is_in = |area| {
        path::below(&fleet.directory_of(area, member.id()), fault.file().unwrap_or_default()).is_some()
    };
    is_in(Area::Deployments) || is_in(Area::Overrides)
}

fn packages<'s>(site: &Site<'s>, is_chosen: impl Fn(&Member<'s>) -> bool) -> Vec<&'s Package> {
    site.members.iter().filter(|member| is_chosen(member)).map(|member| member.package).collect()
}

struct Settler<'a, 'f> {
    fleet: &'a Fleet,
    maker: &'a Maker<'a>,
    options: &'a Options<'a>,
    schemas: &'a SchemaCache,
    encrypted: &'a EncryptedFiles<'f>,
}

/// The objects of all candidates, and what the gate made of them.
struct Proposed {
    objects: Vec<Object>,
    hidden: BTreeMap<String, Hidden>,
    candidates: usize,
    has_plugins: bool,
    decision: Decision,
}

impl Settler<'_, '_> {
    fn make(&self, site: &Site, packages: &[&Package], report: &mut Report) -> Result<Made> {
        let mut made = self.maker.objects(site.state, packages, report)?;
        spelling::unify(&mut made.objects, &site.previous, self.schemas)?;
        Ok(made)
    }

    fn propose(&self, site: &mut Site, report: &mut Report) -> Result<Proposed> {
        let candidates = packages(site, Member::is_candidate);
        let Made { objects, hidden } = self.make(site, &candidates, report)?;
        let has_plugins = !self.maker.plugins(site.id(), &candidates).is_empty();
        let helm = self.options.helm.unwrap_or(self.fleet.settings.helm);
        let gate =
            Gate { fleet: self.fleet, helm, has_plugins, assumes_approval: self.options.assumes_approval };
        let decision = gate.decide(site, &objects)?;
        Ok(Proposed { objects, hidden, candidates: candidates.len(), has_plugins, decision })
    }

    /// A frozen site's deployments can be approved ahead of its thaw. Their faults can wait until then.
    fn proposals_of_frozen(&self, site: &mut Site) -> Vec<Proposal> {
        if !site.members.iter().any(|member| member.needs_person) {
            return Vec::new();
        }
        self.propose(site, &mut Report::default())
            .map(|proposed| proposed.decision.proposals)
            .unwrap_or_default()
    }

    fn new_output(&self, site: &mut Site, report: &mut Report) -> Result<Settled> {
        let proposed = self.propose(site, report)?;
        let is_unsettled = |member: &Member| !member.ships() && site.state.conflicted.contains(member.id());
        if site.state.has_shared_conflict && site.members.iter().any(is_unsettled) {
            for member in site.members.iter_mut().filter(|member| member.ships()) {
                member.standing =
                    Standing::held("its site's 00-shared has a merge conflict that is not settled".into());
            }
            return Ok((None, proposed.decision.proposals));
        }
        if self.fleet.settings.infra == Infra::Enforce {
            infra::enforce(site, self.fleet.sites.get(site.id()).map(|entry| &**entry), report);
        }
        let mut objects = self.consistent_objects(site, &proposed, report)?;
        objects.extend(foundations::still_needed(site, &objects, report));
        let written =
            output::lay_out(&objects, &site.previous, &self.fleet.directory_of(Area::Clusters, site.id()))?;
        let is_settled = |owner: &&String| {
            let is_kept = objects.iter().any(|object| object.is_kept && *object.owner == **owner);
            site.member(owner).is_none() && !(is_kept && gate::is_plugin(owner, site, self.fleet))
        };
        site.settled = site.state.conflicted.iter().filter(is_settled).cloned().collect();
        records::note_output(site, &objects, &written, self.fleet)?;
        for member in site.members.iter_mut().filter(|member| member.ships()) {
            member.output.hidden = proposed.hidden.get(member.id()).cloned().unwrap_or_default();
        }
        Ok((Some(written), proposed.decision.proposals))
    }

    /// The objects of the deployments that ship. A plugin runs again if those are not all candidates.
    fn shipping_objects(&self, site: &Site, proposed: &Proposed, report: &mut Report) -> Result<Vec<Object>> {
        let shipping = packages(site, Member::ships);
        let mut objects = if proposed.has_plugins && shipping.len() < proposed.candidates {
            self.make(site, &shipping, report)?.objects
        } else {
            let ships = |object: &&Object| site.member(&object.owner).is_none_or(Member::ships);
            proposed.objects.iter().filter(ships).cloned().collect()
        };
        if !proposed.decision.admits_additions(site) {
            objects.retain(|object| site.member(&object.owner).is_some());
        }
        Ok(objects)
    }

    /// The new and the kept objects, once every deployment that does not fit among them is held.
    fn consistent_objects(
        &self,
        site: &mut Site,
        proposed: &Proposed,
        report: &mut Report,
    ) -> Result<Vec<Object>> {
        loop {
            let mut attempt = report.branch();
            let mut objects = self.shipping_objects(site, proposed, &mut attempt)?;
            if let Some(id) = unapproved_variant(site, &objects, proposed) {
                hold(site, &id, "a schedule plugin gives it other objects than were approved while another deployment waits".into());
                continue;
            }
            let mut reasons = waiting::premature(site);
            reasons.extend(self.encrypted.reunite(&mut objects, site));
            if !reasons.is_empty() {
                hold_all(site, reasons, report)?;
                continue;
            }
            let is_plugin = |owner: &str| gate::is_plugin(owner, site, self.fleet);
            objects.extend(output::kept_objects(
                site,
                &objects,
                &is_plugin,
                proposed.decision.admits_additions(site),
            ));
            // A new output that contradicts a kept one waits too. An error instead would keep
            // the other deployment from ever being rendered and approved.
            if let Some((new, kept)) = output::conflict(&objects)? {
                let (object, other) = (new.resource.identity(), &kept.owner);
                let reason =
                    format!("its {object} differs from the one that {other} still has on the cluster");
                report.add(
                    new.resource.warning(format!("{} keeps its last output, because {reason}", new.owner)),
                );
                site.member(&new.owner).ok_or_else(|| output::clash(new, kept))?;
                hold(site, &new.owner, reason);
                continue;
            }
            let promised = waiting::promised(site, &proposed.objects)?;
            let leaving = waiting::keep_needed(site, &mut objects, &promised, self.fleet);
            let mut reasons = waiting::dropping(site, &objects, &promised, self.fleet);
            reasons.extend(foundations::unfounded(site, &objects, &promised));
            if !reasons.is_empty() {
                hold_all(site, reasons, report)?;
                continue;
            }
            report.append(attempt);
            for (id, Leaving { reason, .. }) in &leaving {
                report.add(
                    Finding::warning(reason.clone()).in_file(&self.fleet.directory_of(Area::Deployments, id)),
                );
            }
            site.leaving = leaving;
            return Ok(objects);
        }
    }
}

/// A deployment that would ship other objects than the gate saw, its own or a plugin's.
fn unapproved_variant(site: &Site, objects: &[Object], proposed: &Proposed) -> Option<String> {
    let differs = |member: &&Member| {
        let own = objects.iter().filter(|object| *object.owner == *member.id()).map(|object| object.digest);
        proposed.decision.approved.get(member.id()).is_some_and(|approved| *approved != seal_of(own))
    };
    let mut shipping = site.members.iter().filter(|member| proposed.has_plugins && member.ships());
    let own = shipping.find(differs).map(|member| member.id().into());
    own.or_else(|| proposed.decision.approver_of_unseen(site, objects).cloned())
}

/// `reasons` are by the owner's ID. What a schedule plugin adds has no deployment that could wait.
fn hold_all(site: &mut Site, reasons: BTreeMap<String, String>, report: &mut Report) -> Result<()> {
    for (id, reason) in reasons {
        let member = site.member(&id).ok_or_else(|| format!("the objects of {id} cannot ship: {reason}"))?;
        report.add(member.package.warning(format!("it is held back: {reason}")));
        hold(site, &id, reason);
    }
    Ok(())
}

/// Its last output stays, and takes from the site what it took before.
fn hold(site: &mut Site, id: &str, reason: String) {
    let uses = site.state.record_of(id).map(|record| record.output.uses.clone()).unwrap_or_default();
    if let Some(member) = site.members.iter_mut().find(|member| member.id() == id) {
        (member.standing, member.output.uses) = (Standing::held(reason), uses);
    }
}
