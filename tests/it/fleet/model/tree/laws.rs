//! What must hold after each render.

use serde_json::Value;

use super::super::files::{Files, Values, is_addition, owners, site_of, state_file};
use super::super::{DEPLOYMENTS, SITES};
use super::{CHECK, RENDER, Tree};
use crate::support::{Outcome, data};

impl Tree {
    pub fn render_once(&mut self) -> Outcome {
        let before = self.team.checkout.files();
        let outcome = self.team.checkout.run(RENDER);
        let after = self.team.checkout.files();
        self.check_copy(&before, &after, outcome.code);
        let passes_check = self.check_second_render(&before, &after, outcome.code);
        for site in SITES.into_iter().filter(|site| !before.freeze(site).is_empty()) {
            self.team.count("renders of a frozen site");
            let [before, after] = [&before, &after].map(|files| files.below(&format!("clusters/{site}")));
            before.assert_same(&after, "a frozen site was written to");
        }
        DEPLOYMENTS.iter().for_each(|id| self.check_hand_edits(id, &before, &after));
        owners().for_each(|owner| self.check_change(&owner, &before, &after));
        if outcome.code == Some(0) {
            self.rendered = after;
            self.check_states();
            self.check_unapproved(passes_check);
        }
        outcome
    }

    /// What `schedule.yaml` says of a site.
    pub fn record(&self, site: &str) -> Value {
        data(&self.team.checkout.text("schedule.yaml"))[0]["sites"][site].take()
    }

    fn field(&self, id: &str, key: &str) -> String {
        let (site, name) = id.split_once('/').unwrap();
        self.record(site)["deployments"][name][key].as_str().unwrap_or_default().into()
    }

    pub fn state(&self, id: &str) -> String {
        self.field(id, "state")
    }

    pub fn reason(&self, id: &str) -> String {
        self.field(id, "reason")
    }

    /// A copy without `.git` renders the same.
    fn check_copy(&mut self, before: &Files, after: &Files, code: Option<i32>) {
        let (directory, files) = &mut self.copy;
        before.write_over(files, directory);
        let outcome = self.team.checkout.run_in(&directory.path(""), RENDER);
        assert_eq!(outcome.code, code, "{}", outcome.stderr);
        *files = Files::of(directory);
        after.assert_same(files, "a copy without .git renders something else");
    }

    /// A second render changes nothing. Says whether `render --check` passes.
    fn check_second_render(&mut self, before: &Files, after: &Files, code: Option<i32>) -> bool {
        let check = self.team.checkout.run(CHECK);
        if check.code != Some(0) && before != after {
            assert_eq!(self.team.checkout.run(RENDER).code, code);
            after.assert_same(&self.team.checkout.files(), "a second render changes something");
        }
        assert!(code == Some(0) || check.code == Some(1), "the check passes where the render fails");
        check.code == Some(0)
    }

    /// No hand edit is lost, unless someone has given it up.
    fn check_hand_edits(&mut self, id: &str, before: &Files, after: &Files) {
        let state = before.text(&state_file(id));
        let may_be_reset = !state.contains("inputs-digest") || state.contains("<<<<<<< ");
        for edit in before.hand_edits(id) {
            self.team.count("renders of a hand edit");
            let is_given_up = may_be_reset && self.given_up.contains(&edit);
            assert!(
                is_given_up || after.hand_edits(id).contains(&edit),
                "{id} has lost the hand edit {edit}"
            );
        }
    }

    /// A render gives a cluster only what is approved, and only what people ask for now. So it takes no
    /// approved change back unless a person has undone it.
    fn check_change(&mut self, owner: &str, before: &Files, after: &Files) {
        let directory = format!("clusters/{owner}");
        let [old, new] = [before, after].map(|files| files.values("clusters", owner));
        if after.has_markers(&directory) {
            return before
                .below(&directory)
                .assert_same(&after.below(&directory), "a conflict was written to");
        }
        if old == new && !before.has_markers(&directory) {
            return;
        }
        let is_approved =
            !self.team.flavour.needs_person() || self.approved.contains(&(owner.into(), new.clone()));
        if new.is_empty() {
            self.team.count("removals of an output");
            if is_addition(owner) {
                let mut others = DEPLOYMENTS.iter().filter(|id| site_of(id) == site_of(owner));
                return assert!(others.all(|id| after.values("clusters", id).is_empty()), "{owner} is gone");
            }
            assert!(
                !after.is_placed(owner) || proposed(owner, after).is_empty(),
                "the output of {owner} is gone"
            );
            let had_deployment = !before.text(&state_file(owner)).is_empty();
            return assert!(is_approved || !had_deployment, "nobody has approved the removal of {owner}");
        }
        self.team.count("changes of an output");
        assert!(is_approved, "{owner} gets {new:?}, which nobody has approved");
        let asked = if is_addition(owner) { after.wanted(owner) } else { proposed(owner, after) };
        assert_eq!(new, asked, "{owner} gets what nobody asks for");
    }

    /// Nothing unapproved is in `clusters/` while both checks pass.
    fn check_unapproved(&mut self, passes_check: bool) {
        let is_unapproved = |owner: &String| {
            let output = (owner.clone(), self.rendered.values("clusters", owner));
            let is_accepted =
                !self.rendered.freeze(site_of(owner)).is_empty() && self.frozen.contains(&output);
            !output.1.is_empty() && !is_accepted && !self.approved.contains(&output)
        };
        if let Some(owner) = owners().find(is_unapproved).filter(|_| self.team.flavour.needs_person()) {
            self.team.count("unapproved outputs");
            let passes = passes_check && self.team.checkout.succeeds("kweave status --check");
            assert!(!passes, "the checks pass, and nobody has approved the output of {owner}");
        }
    }

    /// Each deployment follows its inputs or says that it does not, and has what its state says.
    fn check_states(&mut self) {
        let ledger = data(self.rendered.text("schedule.yaml")).remove(0);
        for id in DEPLOYMENTS {
            let (files, (site, name)) = (&self.rendered, id.split_once('/').unwrap());
            let (values, record) =
                (files.values("deployments", id), &ledger["sites"][site]["deployments"][name]);
            let state = files.text(&state_file(id));
            let (is_diverged, is_edited) = (state.contains("/diverged"), !files.hand_edits(id).is_empty());
            assert!(!state.is_empty() || !files.is_placed(id), "{id} is gone");
            if record["state"] == "Scheduled" {
                assert_eq!(files.values("clusters", id), proposed(id, files), "{id} is scheduled");
            }
            // Git can change a deployment and no input, as by picking a commit that only rendered. No file
            // tells that from a hand edit.
            let may_be_mixed = self.has_merged && state.contains("/edited");
            if files.is_placed(id) && !is_diverged && !may_be_mixed {
                let unedited = |mut values: Values| {
                    values.retain(|key, _| !key.ends_with(".hand"));
                    values
                };
                assert_eq!(
                    unedited(values),
                    unedited(files.generated(id)),
                    "{id} does not follow its inputs"
                );
            }
            assert!(!is_diverged || is_edited || self.has_merged, "{id} has diverged for no reason");
            let situations = [
                (is_diverged && is_edited, "diverged hand edits"),
                (is_diverged && !is_edited, "diverged in doubt"),
                (record["state"] == "Held", "held deployments"),
                (record["mixed"] == true, "mixed outputs"),
                (ledger["sites"][site]["changedSinceFreeze"] == true, "broken freezes"),
            ];
            situations.into_iter().filter(|(occurs, _)| *occurs).for_each(|(_, what)| self.team.count(what));
        }
    }
}

/// What a deployment's own files would give its cluster.
fn proposed(id: &str, files: &Files) -> Values {
    files.scheduled(id, files.values("deployments", id))
}
