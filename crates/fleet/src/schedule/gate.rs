//! Lets a change reach a cluster only if a person has approved those very objects, in the place of
//! what the cluster has now. This is the one rule for both kinds of approval: annotations, and files.
//!
//! What a schedule plugin adds to a site belongs to no deployment. It is part of every approval on that site.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::{HelmMode, PluginType};
use sdk::{Result, path};
use yaml::{Digest, Digester};

use super::members::{Member, Site};
use crate::approval_files::ApprovalFile;
use crate::model::Fleet;
use crate::objects::{Object, SHARED, seal_of, source_of};
use crate::standing::Standing;
use crate::state::{Subject, Terms};
use crate::{approval, judge};

/// What approving a deployment does to its cluster.
#[derive(Clone)]
pub struct Proposal {
    pub deployment: String,
    pub terms: Terms,
    /// Whether an approval must name the terms, because the data alone do not imply them.
    pub needs_terms: bool,
    /// Its own, and those that schedule plugins add.
    pub objects: Vec<Object>,
    /// The file that approves it, if one does.
    pub approval: Option<Arc<ApprovalFile>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// The cluster has these objects already.
    Unchanged,
    Approved,
    Waits,
}

pub struct Gate<'a> {
    pub fleet: &'a Fleet,
    pub helm: HelmMode,
    /// Whether a schedule plugin runs for this site.
    pub has_plugins: bool,
    pub assumes_approval: bool,
}

pub struct Decision {
    pub proposals: Vec<Proposal>,
    /// `None` if what schedule plugins add needs no approval.
    additions: Option<Additions>,
    /// The digest of each candidate's own objects, for those that a person approves.
    pub approved: HashMap<String, Digest>,
}

/// What schedule plugins may add to a site where a person approves.
struct Additions {
    /// The IDs of the deployments whose approvals cover them.
    approvers: Vec<String>,
    /// The digests of the objects that those approvals name, and of those that the cluster has.
    known: HashSet<Digest>,
}

impl Decision {
    fn shipping_approver(&self, site: &Site) -> Option<&String> {
        self.additions.as_ref()?.approvers.iter().find(|id| site.member(id).is_some_and(Member::ships))
    }

    /// Whether what schedule plugins add may change. An approval that is held up does not let it.
    pub fn admits_additions(&self, site: &Site) -> bool {
        self.additions.is_none() || self.shipping_approver(site).is_some()
    }

    /// A deployment whose approval would let a plugin add one of these objects, which nobody has seen.
    pub fn approver_of_unseen(&self, site: &Site, objects: &[Object]) -> Option<&String> {
        let known = &self.additions.as_ref()?.known;
        let is_unseen =
            |object: &Object| site.member(&object.owner).is_none() && !known.contains(&object.digest);
        if objects.iter().any(is_unseen) { self.shipping_approver(site) } else { None }
    }
}

/// Whether objects with this owner are a schedule plugin's own.
pub fn is_plugin(owner: &str, site: &Site, fleet: &Fleet) -> bool {
    let name = path::file_name(owner);
    // A plugin that was taken out of the Fleet has left objects that no record speaks of.
    let is_former = || {
        site.state.record_of(owner).is_none()
            && site.members.iter().any(|member| member.output.source.is_some())
    };
    site.member(owner).is_none()
        && name != SHARED
        && (fleet.settings.plugins_of(PluginType::Schedule).any(|plugin| plugin.name == name) || is_former())
}

impl Gate<'_> {
    /// `proposed` are the objects of all candidates. Those that may not ship them come to await approval.
    pub fn decide(&self, site: &mut Site, proposed: &[Object]) -> Result<Decision> {
        let mut decision = Decision { proposals: Vec::new(), additions: None, approved: HashMap::default() };
        if !site.members.iter().any(|member| member.needs_person) {
            return Ok(decision);
        }
        let added: Vec<_> = proposed.iter().filter(|object| site.member(&object.owner).is_none()).collect();
        let had =
            site.previous.iter().filter(|old| old.owners().any(|owner| is_plugin(owner, site, self.fleet)));
        let had: Vec<_> = had.map(|old| old.digest).collect();
        let has_additions = !added.is_empty() || !had.is_empty();
        let additions = seal_of(added.iter().map(|object| object.digest));
        let has_conflict = site.state.conflicted.iter().any(|owner| is_plugin(owner, site, self.fleet));
        let additions_differ = has_conflict || additions != seal_of(had.iter().copied());

        let mut by_owner: HashMap<&str, Vec<&Object>> = HashMap::default();
        proposed.iter().for_each(|object| by_owner.entry(&object.owner).or_default().push(object));
        let mut verdicts = Vec::new();
        for (place, member) in site.members.iter().enumerate() {
            if !member.needs_person || !member.is_candidate() {
                continue;
            }
            let own = by_owner.remove(member.id()).unwrap_or_default();
            let seal = seal_of(own.iter().map(|object| object.digest));
            let objects = if has_additions {
                Digester::default().digest(seal).digest(additions).finish()
            } else {
                seal
            };
            let replaces = if self.fleet.approval_files.is_some() {
                site.state.revision_of(member.id())
            } else {
                member.present
            };
            let mut proposal = Proposal {
                deployment: member.id().into(),
                terms: Terms { objects, replaces },
                needs_terms: true,
                objects: own.into_iter().chain(added.iter().copied()).cloned().collect(),
                approval: None,
            };
            let is_same = seal == member.present && !site.state.conflicted.contains(member.id());
            let verdict = self.verdict(member, &mut proposal, is_same, has_additions)?;
            // Only its terms tell an approval of new additions from the one that the deployment had before.
            proposal.needs_terms |= additions_differ && verdict == Verdict::Approved && is_same;
            verdicts.push((place, verdict, proposal));
            decision.approved.insert(member.id().into(), seal);
        }

        // A deployment that has never been approved does not hold up a site that is otherwise automatic.
        let is_automatic = self.fleet.settings.auto_approve
            && site.members.iter().all(|member| member.output.seal.is_none());
        if !self.assumes_approval && !is_automatic {
            let approved = verdicts.iter().filter(|(_, verdict, _)| *verdict == Verdict::Approved);
            decision.additions = Some(Additions {
                approvers: approved.map(|(_, _, proposal)| proposal.deployment.clone()).collect(),
                known: added.iter().map(|object| object.digest).chain(had).collect(),
            });
        }
        // If no approval is due that would cover the additions, every deployment asks for one.
        let unchanged = verdicts.iter().filter(|(_, verdict, _)| *verdict == Verdict::Unchanged).count();
        let all_ask =
            additions_differ && unchanged == site.members.iter().filter(|member| member.needs_person).count();
        for (place, mut verdict, mut proposal) in verdicts {
            if all_ask {
                (verdict, proposal.needs_terms) = (Verdict::Waits, true);
            }
            self.apply(verdict, &proposal, &mut site.members[place]);
            if verdict != Verdict::Unchanged {
                decision.proposals.push(proposal);
            }
        }
        Ok(decision)
    }

    fn verdict(
        &self,
        member: &Member,
        proposal: &mut Proposal,
        is_same: bool,
        has_additions: bool,
    ) -> Result<Verdict> {
        if self.assumes_approval {
            return Ok(Verdict::Approved);
        }
        if let Some(files) = &self.fleet.approval_files {
            proposal.approval = files.covering(member.id(), proposal.terms).cloned();
            return Ok(match (&proposal.approval, is_same) {
                (Some(_), _) => Verdict::Approved,
                (None, true) => Verdict::Unchanged,
                (None, false) => Verdict::Waits,
            });
        }

        let (package, is_mixed) = (member.package, member.is_mixed);
        let data = package.data_digest();
        let named = if member.approval.is_about(data) { member.approval.terms() } else { None };
        let holds = member.standing.is_scheduled();
        // Whether something besides its data shapes its objects.
        let is_indirect = self.has_plugins
            || has_additions
            || self.fleet.overrides.has_any(member.id())
            || (self.helm == HelmMode::Template && package.has_chart());
        let source = || source_of(package, &self.fleet.settings);
        let is_used = !is_same && (member.approval.used == Some(data) || member.output.came_from(source()?));
        // An output from before its first override has no record of its source, because that was itself.
        let old_source =
            member.output.source.or(member.output.seal.filter(|_| self.fleet.overrides.has_any(member.id())));
        // Nobody approves an empty diff: what it waited for was undone, or a change of its data has no effect.
        let is_void = is_same
            && !holds
            && !is_mixed
            && (named.is_some() || old_source.is_some_and(|old| source() != Ok(old)));
        proposal.needs_terms = is_mixed || is_used || (is_indirect && !is_same);
        // A person who writes a deployment may approve it in the same step, unseen by any run.
        let is_first_sight = package.state.placement.is_none() && !is_mixed && !is_used;

        Ok(if holds && named == Some(proposal.terms) {
            Verdict::Approved
        } else if is_void || (is_same && holds && !(is_mixed && is_indirect)) {
            Verdict::Unchanged
        } else if holds && named.is_none() && (!proposal.needs_terms || is_first_sight) {
            Verdict::Approved
        } else {
            Verdict::Waits
        })
    }

    fn apply(&self, verdict: Verdict, proposal: &Proposal, member: &mut Member) {
        let (data, approval) = (member.package.data_digest(), &mut member.approval);
        if verdict != Verdict::Waits {
            // The terms stay until the objects are written, which a freeze or the site may yet hold up.
            let terms = if verdict == Verdict::Approved && proposal.needs_terms {
                Some(proposal.terms)
            } else {
                None
            };
            if !self.assumes_approval {
                approval::give(approval, Subject { data, terms });
            }
            member.standing = Standing::SCHEDULED;
            member.is_mixed &= verdict != Verdict::Unchanged;
        } else if proposal.needs_terms || approval.terms().is_some() || member.standing.is_scheduled() {
            let terms = proposal.needs_terms.then_some(proposal.terms);
            (approval.is_given, approval.subject) = (false, Some(Subject { data, terms }));
            member.standing = judge::unapproved(self.fleet);
        }
    }
}
