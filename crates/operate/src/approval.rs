//! What approving a deployment would change on its cluster, and the terms that the approval must name.

use std::collections::BTreeMap;

use fleet::objects::seal_of;
use fleet::schedule::{self, Proposal};
use fleet::site::Outputs;
use fleet::standing::Phase;
use fleet::state::Terms;
use fleet::{Fleet, FleetState, Package, SiteState};
use nephio::{Kinds, PluginType};
use sdk::{Resource, Result};

use crate::review::{Effect, Kind, ObjectChange};
use crate::status::DeploymentStatus;

pub enum Verdict {
    Approvable(Effect, Option<Terms>),
    /// It cannot be approved yet, for this reason.
    NotYet(String),
    NeedsNoApproval,
}

/// Judges the deployments of one site.
pub struct Approver<'s> {
    state: &'s FleetState,
    site: &'s SiteState,
    outputs: Outputs,
    /// The site once it is scheduled, and what that proposes.
    scheduled: &'s SiteState,
    proposals: &'s [Proposal],
    /// Whether that scheduling could run charts and plugins.
    ran_programs: bool,
}

impl<'s> Approver<'s> {
    pub fn new(
        state: &'s FleetState,
        scheduled: &'s SiteState,
        proposals: &'s [Proposal],
        ran_programs: bool,
    ) -> Result<Self> {
        let site = state.sites.get(&scheduled.id).unwrap_or(scheduled);
        Ok(Self { state, site, outputs: site.outputs(&state.fleet)?, scheduled, proposals, ran_programs })
    }

    pub fn judge(&self, package: &Package) -> Result<Verdict> {
        let (fleet, id) = (&self.state.fleet, &package.id);
        let standing = fleet::judge::by_itself(package, fleet)?;
        let waits_now = self.scheduled.deployments.get(id).is_some_and(|now| !now.state.approval.is_given);
        let status = DeploymentStatus::of(package, self.state)?;
        match standing.phase {
            _ if self.site.ready.contains(id) => Ok(Verdict::NeedsNoApproval),
            Phase::AwaitingRemoval => {
                let terms = fleet
                    .approval_files
                    .as_ref()
                    .map(|_| Terms { objects: seal_of([]), replaces: self.site.revision_of(id) });
                Ok(Verdict::Approvable(self.effect(id, Kind::Removal, &[]), terms))
            }
            Phase::AwaitingPreparation | Phase::Failed | Phase::Diverged => {
                Ok(Verdict::NotYet(standing.reason(id)))
            }
            Phase::AwaitingApproval => self.proposed(package),
            _ if waits_now || (status.is_tampered_with && !fleet.is_frozen(id)) => self.proposed(package),
            _ => Ok(Verdict::NeedsNoApproval),
        }
    }

    fn proposed(&self, package: &Package) -> Result<Verdict> {
        let (fleet, id) = (&self.state.fleet, &package.id);
        let kind = if self.outputs.of(id).next().is_some() { Kind::Change } else { Kind::First };
        let preview = |terms| {
            Ok(Verdict::Approvable(
                self.effect(id, kind, &schedule::preview(package, fleet.settings.helm)?),
                terms,
            ))
        };
        // The last render has named what its charts and plugins gave.
        let approval = &package.state.approval;
        if let Some(terms) = approval.terms().filter(|_| approval.is_about(package.data_digest()))
            && fleet.approval_files.is_none()
            && may_need_programs(package, fleet)
            && !self.ran_programs
        {
            let shown =
                self.proposals.iter().find(|proposal| proposal.deployment == *id && proposal.terms == terms);
            return shown.map_or_else(|| preview(Some(terms)), |proposal| self.of_proposal(proposal, kind));
        }
        if let Some(proposal) = self.proposals.iter().find(|proposal| proposal.deployment == *id) {
            return self.of_proposal(proposal, kind);
        }
        match self.scheduled.record_of(id) {
            Some(record) if record.phase == Some(Phase::Failed) => {
                Ok(Verdict::NotYet(record.reason.clone().unwrap_or_default()))
            }
            _ if fleet.approval_files.is_some() => Ok(Verdict::NotYet("its objects cannot be made".into())),
            _ => preview(None),
        }
    }

    fn of_proposal(&self, proposal: &Proposal, kind: Kind) -> Result<Verdict> {
        let objects =
            proposal.objects.iter().map(|object| object.for_cluster(None)).collect::<Result<Vec<_>>>()?;
        Ok(Verdict::Approvable(
            self.effect(&proposal.deployment, kind, &objects),
            proposal.needs_terms.then_some(proposal.terms),
        ))
    }

    /// From a deployment's output to `objects`.
    fn effect(&self, deployment: &str, kind: Kind, objects: &[Resource]) -> Effect {
        let mut by_name: BTreeMap<String, (Option<&Resource>, Option<&Resource>)> = BTreeMap::new();
        for object in objects {
            by_name.entry(object.identity().to_string()).or_default().1 = Some(object);
        }
        // What a chart gave is not known to go, if Helm has not run.
        let has_chart = objects.iter().any(|object| object.identity().is_helm_chart());
        let of_others = self.outputs.ours.iter().filter(|old| old.owners().any(|owner| owner != deployment));
        for old in &self.outputs.ours {
            let (output, name) = (&old.resource, old.resource.identity().to_string());
            if old.owners().all(|owner| owner != deployment) {
                // Another owner may have given the site this object already.
                by_name.entry(name).and_modify(|(before, _)| *before = Some(output));
                continue;
            }
            let (before, after) = by_name.entry(name).or_default();
            // What another deployment needs too stays on the cluster.
            let stays = || {
                old.owners().count() > 1
                    || (has_chart && output.document().text().contains("# Source: "))
                    || schedule::is_needed(
                        output,
                        of_others.clone().map(|other| &other.resource).chain(objects),
                    )
            };
            (*before, *after) = (Some(output), after.or_else(|| stays().then_some(output)));
        }
        let changes = by_name
            .into_values()
            .filter_map(|(before, after)| ObjectChange::between(before, after))
            .collect();
        Effect { awaits_approval: true, ..Effect::new(deployment, kind, changes) }
    }
}

/// A pipeline's config can have Helm run, whatever the Fleet says.
fn may_need_programs(package: &Package, fleet: &Fleet) -> bool {
    package.has_chart() || fleet.settings.plugins_of(PluginType::Schedule).next().is_some()
}
