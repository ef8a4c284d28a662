//! The times that a review compares. `clusters/` goes from an earlier revision, to the present, to what
//! a render makes of it, to what a render would make of it if everything were approved.

use std::collections::{BTreeMap, BTreeSet};

use fleet::standing::Phase;
use fleet::{FleetState, Package, approval};
use foldhash::HashSet;
use nephio::PluginType;
use sdk::Result;

use super::effects::{self, Effects};
use super::groups::{self, Narrowing};
use super::{Blocked, Detail, Effect, Kind, OtherFile, Outcome, Overridden, Review, Stage, obstacles};

/// What lies ahead of a fleet's `clusters/`.
pub struct Prospect {
    /// What the next render or ship does.
    pending: Effects,
    /// What approving everything would do after that.
    waiting: Effects,
    blocked: BTreeMap<(Phase, String, Outcome), Vec<String>>,
}

impl Prospect {
    /// `given` is the fleet after a render with the approvals that it has, and `approved` after one that assumes all.
    pub fn new(present: &FleetState, given: &FleetState, approved: &FleetState) -> Result<Self> {
        Self::of(effects::between(present, given)?, effects::between(given, approved)?, given, approved)
    }

    /// The same as [`Prospect::new`] gives, where that is certain without the second render: if nothing
    /// changes, nobody approves anything, or nothing that changes is approved. The caller knows that no
    /// pipeline edits `clusters/` behind the engine.
    pub fn without_given(present: &FleetState, approved: &FleetState) -> Result<Option<Self>> {
        let (fleet, all) = (&approved.fleet, effects::between(present, approved)?);
        let needs_person =
            |package: &Package| approval::needs_person(package, &fleet.settings).unwrap_or(true);
        if !approved.deployments().chain(present.deployments()).any(needs_person) {
            return Self::of(all, Effects::new(), approved, approved).map(Some);
        }
        // Only the gate knows whether a file approves something, and what a plugin makes of a site that waits in part.
        if fleet.approval_files.is_some() || fleet.settings.plugins_of(PluginType::Schedule).next().is_some()
        {
            return Ok(None);
        }
        let is_unapproved = |id: &String| {
            approved
                .deployment(id)
                .is_some_and(|package| !package.state.approval.is_given && needs_person(package))
        };
        if !all.keys().all(is_unapproved) {
            return Ok(None);
        }
        Self::of(Effects::new(), all, approved, approved).map(Some)
    }

    /// The deployments of `given` say who has an approval.
    fn of(pending: Effects, waiting: Effects, given: &FleetState, approved: &FleetState) -> Result<Self> {
        let mut prospect = Self { pending, waiting, blocked: BTreeMap::new() };
        // With a shipped branch, a deployment whose removal is assumed leaves nothing behind.
        let is_gone =
            |package: &&Package| package.state.is_removed && approved.deployment(&package.id).is_none();
        for package in approved.deployments().chain(given.deployments().filter(is_gone)) {
            let (id, own) = (&package.id, given.deployment(&package.id).unwrap_or(package));
            let is_mixed = given.record_of(id).is_some_and(|record| record.is_mixed);
            let has_nothing_to_approve = given.fleet.approval_files.is_some() && package.site_id().is_none();
            let mut awaits_approval = (!own.state.approval.is_given || is_mixed) && !has_nothing_to_approve;
            if let Some(standing) = obstacles::of(package, approved)? {
                let outcome = if prospect.pending.contains_key(id) || prospect.waiting.contains_key(id) {
                    Outcome::Changed
                } else if obstacles::has_output(id, approved)? {
                    Outcome::Kept
                } else {
                    Outcome::None
                };
                prospect
                    .blocked
                    .entry((standing.phase, standing.cause(), outcome))
                    .or_default()
                    .push(id.clone());
                // One that has diverged is still scheduled, as it is.
                awaits_approval &= standing.phase == Phase::Diverged && prospect.waiting.contains_key(id);
            }
            if awaits_approval {
                let kind = if own.state.is_removed { Kind::Removal } else { Kind::Change };
                let unchanged = || Effect {
                    data: Some(approval::present_data(own)),
                    ..Effect::new(id, kind, Vec::new())
                };
                prospect.waiting.entry(id.clone()).or_insert_with(unchanged).awaits_approval = true;
            }
        }
        Ok(prospect)
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.waiting.is_empty()
    }

    /// Whether the next render or ship changes an object.
    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }
}

pub struct Forecast<'f> {
    present: &'f FleetState,
    approved: &'f FleetState,
    written: Effects,
    ahead: Prospect,
    /// The stages and IDs of the effects that lay ahead of the earlier revision too.
    known: HashSet<(Stage, String)>,
    /// By field, the IDs of the deployments.
    overridden: BTreeMap<String, Vec<String>>,
}

impl<'f> Forecast<'f> {
    pub fn new(present: &'f FleetState, approved: &'f FleetState, ahead: Prospect) -> Self {
        let overridden = overridden(present, approved);
        Self { present, approved, written: Effects::new(), ahead, known: HashSet::default(), overridden }
    }

    pub fn ahead(&self) -> &Prospect {
        &self.ahead
    }

    /// Adds what has been written since `base`, of which only the objects and records count.
    pub fn start_from(&mut self, base: &FleetState, files: Vec<OtherFile>) -> Result<()> {
        self.written = effects::between(base, self.present)?;
        for (id, effect) in &mut self.written {
            // A render would undo a hand edit, or hold it for approval.
            let is_mixed = self.present.record_of(id).is_some_and(|record| record.is_mixed);
            effect.is_by_hand = is_mixed || self.ahead.pending.contains_key(id);
        }
        for effect in files.into_iter().map(OtherFile::into_effect) {
            match self.written.get_mut(&effect.deployment) {
                Some(of_its_objects) => of_its_objects.changes.extend(effect.changes),
                None => _ = self.written.insert(effect.deployment.clone(), effect),
            }
        }
        self.overridden = overridden(base, self.approved);
        Ok(())
    }

    /// Leaves out what lay ahead of an earlier revision in the very same way. `None` stands for the
    /// present prospect, where nothing has changed since.
    pub fn leave_out(&mut self, earlier: Option<&Prospect>) {
        let earlier = earlier.unwrap_or(&self.ahead);
        for (stage, own, others) in [
            (Stage::Pending, &self.ahead.pending, &earlier.pending),
            (Stage::Waiting, &self.ahead.waiting, &earlier.waiting),
        ] {
            let is_known = |effect: &&Effect| {
                others.get(&effect.deployment).is_some_and(|other| other.digest() == effect.digest())
            };
            self.known.extend(own.values().filter(is_known).map(|effect| (stage, effect.deployment.clone())));
        }
    }

    /// The IDs of the deployments that there are, and of those that go.
    pub fn ids(&self) -> BTreeSet<&str> {
        let changing =
            [&self.written, &self.ahead.pending, &self.ahead.waiting].into_iter().flat_map(Effects::keys);
        self.approved.deployments().map(|package| &package.id).chain(changing).map(String::as_str).collect()
    }

    /// The ID that a group of exactly the chosen deployments that wait would have, and those that can be approved.
    pub fn as_one_group(&self, is_chosen: impl Fn(&str) -> bool) -> (String, Vec<String>) {
        let chosen = self.ahead.waiting.values().filter(|effect| is_chosen(&effect.deployment));
        let approvable = chosen.clone().filter(|effect| effect.awaits_approval);
        (groups::change_id(chosen), approvable.map(|effect| effect.deployment.clone()).collect())
    }

    /// Of the deployments whose IDs `is_chosen` accepts.
    pub fn review(self, is_chosen: impl Fn(&str) -> bool, detail: Detail) -> Result<Review> {
        let Prospect { pending, waiting, blocked } = self.ahead;
        let known_of = |stage| self.known.iter().filter(|(own, id)| *own == stage && is_chosen(id)).count();
        let mut review = Review {
            groups: Vec::new(),
            blocked: Vec::new(),
            overridden: Vec::new(),
            already_waiting: known_of(Stage::Waiting),
            already_pending: known_of(Stage::Pending),
        };
        for (stage, effects) in
            [(Stage::Written, self.written), (Stage::Pending, pending), (Stage::Waiting, waiting)]
        {
            let narrowing = Narrowing {
                is_chosen: &|effect| is_chosen(&effect.deployment),
                is_new: &|effect| {
                    self.known.is_empty() || !self.known.contains(&(stage, effect.deployment.clone()))
                },
            };
            let effects: Vec<_> = effects.into_values().collect();
            review.groups.extend(groups::narrowed(&effects, stage, self.approved, &narrowing, detail)?);
        }
        for ((state, reason, output), mut deployments) in blocked {
            deployments.retain(|id| is_chosen(id));
            if !deployments.is_empty() {
                review.blocked.push(Blocked { state, reason, output, deployments });
            }
        }
        for (field, mut deployments) in self.overridden {
            deployments.retain(|id| is_chosen(id));
            if !deployments.is_empty() {
                review.overridden.push(Overridden { field, deployments });
            }
        }
        Ok(review)
    }
}

/// The fields whose value beneath an override is another than `before`.
fn overridden(before: &FleetState, after: &FleetState) -> BTreeMap<String, Vec<String>> {
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for id in after.deployments().map(|package| &package.id) {
        let Some((old, new)) = before.record_of(id).zip(after.record_of(id)) else { continue };
        for (field, value) in &new.output.hidden {
            if old.output.hidden.get(field).is_some_and(|earlier| earlier != value) {
                fields.entry(field.clone()).or_default().push(id.clone());
            }
        }
    }
    fields
}
