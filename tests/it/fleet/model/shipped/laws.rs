//! What must hold of each ship.

use super::super::files::{Files, addition_of, is_addition, owners, site_of};
use super::super::{DEPLOYMENTS, SITES};
use super::{Grant, SHIP, Shipped};
use crate::support::{Outcome, data};

/// What a Freeze asks of one owner's output.
enum Hold<'a> {
    None,
    AsItIs,
    /// The `clusters/` of an earlier commit.
    Back(&'a Files),
}

impl Shipped {
    /// The `clusters/` of the shipped branch.
    pub fn present(&self) -> &Files {
        &self.history.last().unwrap().1
    }

    pub fn changes_of(&self, owner: &str) -> usize {
        self.changes.get(owner).copied().unwrap_or_default()
    }

    /// Whether a command has refused for a cause that the team's own moves can give.
    pub fn is_excused(&self, outcome: &Outcome) -> bool {
        outcome.code == Some(1)
            && self.team.flavour.has_namespace
            && outcome.stderr.contains("cannot go back alone")
    }

    pub fn ship(&mut self) {
        let (source, start) = (self.team.checkout.files(), self.team.checkout.shipped_tip());
        let full = self.team.one_in(4).then(|| self.full_ship_taken_back(&start));
        let outcome = self.team.checkout.run(SHIP);
        source.assert_same(&self.team.checkout.files(), "a ship has touched the working tree");
        let tip = self.team.checkout.shipped_tip();
        if self.is_excused(&outcome) {
            return assert_eq!(tip, start);
        }
        if !outcome.stderr.contains("since the freeze") {
            outcome.success();
        }
        let before = self.present().clone();
        if tip != start {
            self.history.push((tip.clone(), self.team.checkout.shipped_files()));
        }
        let after = self.present().clone();
        self.team.checkout.run(&format!("{SHIP} --full"));
        assert_eq!(self.team.checkout.shipped_tip(), tip, "a full ship finds more to do");
        if let Some(full) = full {
            self.team.count("ships compared with a full one");
            full.assert_same(&after, "a full ship gives something else");
        }

        owners().for_each(|owner| self.check_owner(&owner, &source, &before, &after));
        self.note_changes(&source, &before, &after);
    }

    /// The `clusters/` that `ship --full` gives.
    fn full_ship_taken_back(&mut self, start: &str) -> Files {
        self.team.checkout.run(&format!("{SHIP} --full"));
        if self.team.checkout.shipped_tip() == start {
            return self.present().clone();
        }
        let files = self.team.checkout.shipped_files();
        self.team.checkout.must(&format!("git update-ref refs/heads/shipped {start}"));
        files
    }

    fn hold_on(&self, owner: &str, source: &Files) -> Hold<'_> {
        let (site, name) = owner.split_once('/').unwrap();
        let Some(freeze) = data(source.freeze(site)).pop() else { return Hold::None };
        let spec = &freeze["spec"];
        match spec["deployments"][name].as_str().or(spec["rollback"].as_str()) {
            Some(commit) => Hold::Back(&self.history.iter().find(|(id, _)| id == commit).unwrap().1),
            None if spec["deployments"].is_null() || !spec["output"].is_null() => Hold::AsItIs,
            None => Hold::None,
        }
    }

    /// The unused approvals in the source that are of what it now asks for this owner.
    fn covering<'s>(&'s self, owner: &'s str, source: &'s Files) -> impl Iterator<Item = &'s Grant> {
        self.grants.iter().filter(move |grant| {
            let is_of_it = if is_addition(owner) {
                site_of(grant.deployment) == site_of(owner) && grant.addition == source.wanted(owner)
            } else {
                grant.deployment == owner && grant.values == source.wanted(owner)
            };
            is_of_it
                && grant.is_in(source)
                && !grant.is_used
                && grant.changes == self.changes_of(grant.deployment)
        })
    }

    /// A frozen output stays, a rollback restores the bytes and holds, and any other change is approved.
    fn check_owner(&mut self, owner: &str, source: &Files, before: &Files, after: &Files) {
        let directory = format!("clusters/{owner}");
        let [old, new] = [before, after].map(|files| files.values("clusters", owner));
        let situation = match self.hold_on(owner, source) {
            Hold::AsItIs => {
                before.below(&directory).assert_same(&after.below(&directory), "a frozen output has changed");
                assert_eq!(old, new, "{owner} is frozen");
                "ships of a frozen site"
            }
            Hold::Back(then) => {
                then.below(&directory).assert_same(&after.below(&directory), "a rollback is not as it was");
                assert_eq!(then.values("clusters", owner), new, "{owner} is rolled back");
                match (old == new, source.freeze(site_of(owner)).contains("deployments:")) {
                    (false, _) => "outputs restored",
                    (true, true) => "ships of a rolled back deployment",
                    (true, false) => "ships of a rolled back site",
                }
            }
            Hold::None if old == new => return self.check_waiting(owner, source, after),
            Hold::None if is_addition(owner) && new.is_empty() => {
                let mut others = DEPLOYMENTS.iter().filter(|id| site_of(id) == site_of(owner));
                return assert!(others.all(|id| after.values("clusters", id).is_empty()), "{owner} is gone");
            }
            Hold::None => {
                assert_eq!(new, source.wanted(owner), "{owner} gets what nobody asks for");
                let is_approved =
                    !self.team.flavour.needs_person() || self.covering(owner, source).next().is_some();
                assert!(is_approved, "{owner} gets {new:?}, of which there is no unused approval");
                match (is_addition(owner), new.is_empty()) {
                    (true, _) => "changes of what a plugin adds",
                    (false, true) => "removals of an output",
                    (false, false) => "changes of an output",
                }
            }
        };
        self.team.count(situation);
    }

    /// What is approved ships, unless it shares something with another deployment.
    fn check_waiting(&mut self, owner: &str, source: &Files, after: &Files) {
        let flavour = self.team.flavour;
        if after.values("clusters", owner) == source.wanted(owner)
            || flavour.has_namespace
            || flavour.has_addition
        {
            return;
        }
        if !is_addition(owner) {
            self.team.count("changes that wait");
            let is_approved = !flavour.needs_person() || self.covering(owner, source).next().is_some();
            assert!(!is_approved, "{owner} is approved, and does not ship");
        }
    }

    fn note_changes(&mut self, source: &Files, before: &Files, after: &Files) {
        let has_changed = |owner: &str| before.values("clusters", owner) != after.values("clusters", owner);
        if self.grants.iter().any(|grant| grant.is_used && grant.is_in(source)) {
            self.team.count("used approvals at a ship");
        }
        for site in SITES {
            let addition = addition_of(site);
            for grant in self.grants.iter_mut().filter(|grant| site_of(grant.deployment) == site) {
                let has_shipped = grant.values == after.values("clusters", grant.deployment)
                    && (grant.values.is_empty() || grant.addition == after.values("clusters", &addition));
                let has_added = has_changed(&addition) && source.freeze(site).is_empty();
                grant.is_used |=
                    has_shipped && grant.is_in(source) && (has_changed(grant.deployment) || has_added);
            }
        }
        for owner in owners().filter(|owner| has_changed(owner)) {
            *self.changes.entry(owner).or_default() += 1;
        }
    }
}
