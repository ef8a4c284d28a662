//! What people do to a fleet with a shipped branch. Some moves have a law of their own.

use super::super::files::{Files, addition_of, site_of};
use super::super::team::{Stop, is_written};
use super::super::{DEPLOYMENTS, SITES};
use super::{Grant, SHIP, Shipped};

const PARTS: [&str; 7] =
    ["sites/b", "templates/app", "topologies", "approvals", "frozen", "overrides", "charts"];

/// The files in `approvals/` that are new.
fn added(before: &Files, after: &Files) -> Vec<String> {
    after.below("approvals").0.into_keys().filter(|file| !before.0.contains_key(file)).collect()
}

impl Shipped {
    pub fn make_move(&mut self) {
        let (id, site) = (self.team.pick(&DEPLOYMENTS), self.team.pick(&SITES));
        match self.team.roll() {
            0..20 => self.team.edit_input(),
            20..36 => {
                self.team.edit_input();
                self.approve(&DEPLOYMENTS);
            }
            36..46 => self.approve(&[id]),
            46..52 => self.revoke(id),
            52..54 => self.delete_approval(),
            54..58 => self.bring_back_a_commit(),
            58..74 => self.team.switch(),
            74..96 => {
                let before = self.team.checkout.files();
                let stop = self.team.integrate();
                self.work_through(stop);
                let after = self.team.checkout.files();
                if !added(&before, &after).is_empty() && after.below("approvals").0.len() > 1 {
                    self.team.count("merges of two branches' approvals");
                }
            }
            96..100 => {
                let stop = self.team.revert();
                self.work_through(stop);
            }
            100..103 => self.team.roll_out(),
            103..110 => {
                let target = self.team.pick(&[id, site]);
                self.roll_back(target);
            }
            110..112 => _ = self.team.checkout.must(&format!("kweave site freeze {site}")),
            112..120 => _ = self.team.checkout.must(&format!("kweave site thaw {site}")),
            120..125 => self.settle(),
            125..127 => self.ship_from_a_shallow_clone(),
            _ => {
                self.team.switch_to("main");
                self.team.refuses_sparse_checkout(SHIP, &PARTS);
            }
        }
    }

    /// Branches conflict only where people wrote the same lines.
    fn work_through(&mut self, mut stop: Option<Stop>) {
        while let Some(present) = stop {
            assert!(
                present.conflicts.iter().all(|file| is_written(file)),
                "conflicts in {:?}",
                present.conflicts
            );
            stop = self.team.resume(present);
        }
    }

    /// It adds one file at most, and changes none.
    pub fn approve(&mut self, ids: &[&'static str]) {
        let before = self.team.checkout.files();
        let exists = |id: &&&str| before.is_placed(id) || !self.present().values("clusters", id).is_empty();
        let globs: String = ids.iter().filter(|id| exists(id)).map(|id| format!(" {id}*")).collect();
        if globs.is_empty() {
            return;
        }
        let outcome = self.team.checkout.run(&format!("kweave approve --allow-exec{globs}"));
        if self.is_excused(&outcome) || outcome.stderr.contains("no deployment") {
            return;
        }
        outcome.success();
        let mut after = self.team.checkout.files();
        let new = added(&before, &after);
        assert!(new.len() <= 1, "{new:?}");
        for file in new {
            let text = after.0.remove(&file).unwrap();
            for deployment in DEPLOYMENTS.into_iter().filter(|id| text.contains(&format!("{id}: "))) {
                assert!(ids.contains(&deployment), "nobody has approved {deployment}");
                self.team.count("approvals");
                self.grants.push(Grant {
                    file: file.clone(),
                    deployment,
                    values: before.wanted(deployment),
                    addition: before.wanted(&addition_of(site_of(deployment))),
                    changes: self.changes_of(deployment),
                    revocations: Vec::new(),
                    is_used: false,
                });
            }
        }
        let mut kept = before;
        kept.0.retain(|file, _| after.0.contains_key(file) || !file.starts_with("approvals/"));
        kept.assert_same(&after, "an approval has changed another file");
    }

    fn revoke(&mut self, id: &'static str) {
        self.team.edit_input();
        self.approve(&DEPLOYMENTS);
        if self.team.random.bool() {
            self.team.checkout.commit();
        }
        let before = self.team.checkout.files();
        let changes = self.changes_of(id);
        let is_open = |grant: &Grant| {
            grant.deployment == id && grant.is_in(&before) && grant.changes == changes && !grant.is_used
        };
        if !self.grants.iter().any(is_open) {
            return;
        }
        self.team.count("revoked approvals");
        self.team.checkout.must(&format!("kweave approve --revoke {id}"));
        let after = self.team.checkout.files();
        for grant in self.grants.iter_mut().filter(|grant| is_open(grant)) {
            grant.revocations.extend(added(&before, &after));
        }
    }

    fn delete_approval(&mut self) {
        let files: Vec<_> = self.team.checkout.files().below("approvals").0.into_keys().collect();
        if !files.is_empty() {
            self.team.count("approvals deleted by hand");
            let file = &files[self.team.random.usize(..files.len())];
            self.team.checkout.must(&format!("git rm -q {file}"));
        }
    }

    /// Its old approvals come back with the changes that they approved.
    fn bring_back_a_commit(&mut self) {
        if let Some(commit) = self.team.recent_commit() {
            self.team.checkout.must(&format!("git checkout -q {commit}~ -- ."));
        }
    }

    fn roll_back(&mut self, target: &str) {
        let (commit, _) = self.history[self.team.random.usize(..self.history.len())].clone();
        let is_named = self.team.random.bool();
        let to = if is_named { format!("--to {commit}") } else { String::new() };
        let outcome = self.team.checkout.run(&format!("kweave rollback {target} {to}"));
        if outcome.code != Some(0) {
            let excuses = ["no earlier output", "no output", "cannot go back alone"];
            return assert!(
                excuses.iter().any(|excuse| outcome.stderr.contains(excuse)),
                "{}",
                outcome.stderr
            );
        }
        let freeze = self.team.checkout.text(&format!("frozen/{}.yaml", &target[..1]));
        assert!(!is_named || freeze.contains(&commit), "{freeze}");
    }

    /// After a thaw and an approval of everything, the clusters have what the source asks for.
    fn settle(&mut self) {
        self.team.switch_to("main");
        self.team.checkout.must("kweave site thaw *");
        self.approve(&DEPLOYMENTS);
        self.team.checkout.commit();
        self.ship();
        let files = self.team.checkout.files();
        for id in DEPLOYMENTS {
            assert_eq!(self.present().values("clusters", id), files.wanted(id), "{id} is approved");
        }
        self.team.checkout.must("kweave status --check --allow-exec");
        self.team.count("fleets settled by approving");
    }

    fn ship_from_a_shallow_clone(&mut self) {
        self.team.switch_to("main");
        let clone = self.team.shallow_clone();
        let outcome = self.team.checkout.run_in(&clone.path(""), SHIP);
        // A rollback needs the commit that it goes back to.
        if outcome.stderr.contains("git fetch --unshallow") {
            return;
        }
        self.ship();
        let tips = self
            .team
            .checkout
            .run_in(&clone.path(""), "git for-each-ref --format=%(refname) refs/*/shipped refs/*/*/shipped");
        let tip = tips.success().lines().next().unwrap().to_owned();
        let there = self.team.checkout.files_at(&clone.path(""), &tip);
        self.present().assert_same(&there, "a shallow clone ships something else");
    }
}
