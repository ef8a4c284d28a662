//! Does what kweave's messages advise, which must work.

use super::super::files::site_of;
use super::super::{DEPLOYMENTS, SITES};
use super::{CHECK, Tree};

/// Conflicts in deployments, a fault in one, conflicts in outputs, and then nothing.
const MOST_ROUNDS: usize = 5;

fn named_in(lines: &[&str]) -> Vec<&'static str> {
    DEPLOYMENTS.into_iter().filter(|id| lines.iter().any(|line| line.contains(id))).collect()
}

impl Tree {
    /// Renders until that succeeds. Only what a merge or a hand edit has left may fail a render.
    pub fn render(&mut self) {
        if self.team.checkout.files() == self.rendered {
            return;
        }
        for _ in 0..MOST_ROUNDS {
            let outcome = self.render_once();
            if outcome.code == Some(0) {
                return;
            }
            // A diverged deployment may have an old Namespace, or have lost an override's target to a merge.
            if ["to one site with different data", "has no target"]
                .iter()
                .any(|fault| outcome.stderr.contains(fault))
            {
                let (files, mut ids) = (self.team.checkout.files(), named_in(&[&outcome.stderr]));
                ids.retain(|id| files.values("deployments", id) != files.generated(id));
                assert!(!ids.is_empty(), "{}", outcome.stderr);
                self.reset(&ids);
                continue;
            }
            let stderr = outcome.failure(&["conflict"]).stderr;
            let errors = stderr.lines().filter(|line| line.starts_with("error"));
            let (in_deployments, in_outputs): (Vec<_>, Vec<_>) =
                errors.partition(|line| line.contains("kweave reset"));
            if in_deployments.is_empty() {
                assert!(in_outputs.iter().all(|line| line.contains("check out one side")), "{stderr}");
                self.settle_outputs(&named_in(&in_outputs));
            } else {
                self.team.count("conflicts settled by reset");
                self.reset(&named_in(&in_deployments));
            }
        }
        panic!("following the advice does not settle the conflicts");
    }

    fn settle_outputs(&mut self, ids: &[&str]) {
        let files = self.team.checkout.files();
        let is_approvable =
            |id: &&str| files.freeze(site_of(id)).is_empty() && self.state(id) == "AwaitingApproval";
        if !ids.is_empty() && ids.iter().all(is_approvable) && self.team.random.bool() {
            self.team.count("conflicts settled by approval");
            self.approve_by_command(ids);
            self.render_once();
            let after = self.team.checkout.files();
            for id in ids.iter().filter(|id| self.state(id) != "Held") {
                assert!(
                    !after.has_markers(&format!("clusters/{id}")),
                    "{id} is approved, and keeps its markers"
                );
            }
            return;
        }
        self.team.count("conflicts settled by a side");
        let side = self.team.pick(&["--ours", "--theirs"]);
        for (file, _) in files.below("clusters").0.iter().filter(|(_, text)| text.contains("<<<<<<< ")) {
            self.team.take_side(side, file);
        }
    }

    /// Resets what has diverged, approves what waits, and accepts what a freeze did not hold. Both checks then pass.
    pub fn follow_advice(&mut self) {
        self.render();
        let says = |tree: &Self, advice: &str| -> Vec<_> {
            let is_advised = |id: &&str| tree.reason(id).contains(advice);
            DEPLOYMENTS.into_iter().filter(is_advised).collect()
        };
        let diverged = says(self, "kweave reset");
        if !diverged.is_empty() {
            self.reset(&diverged);
            self.render();
        }
        self.approve_by_command(&says(self, "kweave approve"));
        self.render();
        for site in SITES {
            if self.record(site)["changedSinceFreeze"] == true {
                self.freeze(site);
            }
        }
        self.team.checkout.must(CHECK);
        self.team.checkout.must("kweave status --check");
        self.team.count("fleets settled by following advice");
    }
}
