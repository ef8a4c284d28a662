//! What people do to a fleet in the tree. Some moves have a law of their own.

use super::super::files::{Files, Values, addition_of, owners, site_of, state_file};
use super::super::flavour::Approval;
use super::super::team::{Stop, objects_of};
use super::super::{DEPLOYMENTS, SITES};
use super::{RENDER, Tree};
use crate::fleet::builder::CLAIM;

const PARTS: [&str; 9] = [
    "sites/b",
    "templates/app",
    "topologies",
    "deployments/a",
    "clusters/b",
    "frozen",
    "overrides",
    "charts",
    "schedule.yaml",
];

impl Tree {
    pub fn make_move(&mut self) {
        let (id, site) = (self.team.pick(&DEPLOYMENTS), self.team.pick(&SITES));
        match self.team.roll() {
            0..20 => self.team.edit_input(),
            20..36 => {
                self.team.edit_input();
                self.render();
                self.approve_by_command(&DEPLOYMENTS);
            }
            36..41 => {
                let file = format!("deployments/{id}/{}.yaml", self.team.pick(objects_of(id)));
                let value = format!("by{}", self.team.checkout.log.len());
                self.team.checkout.set(&file, "  hand: ", &value);
            }
            41..43 if self.team.checkout.fleet.has(&state_file(id)) => self.reset(&[id]),
            41..46 => self.keep_hand_edits(),
            46..58 => self.approve(id),
            58..74 => self.team.switch(),
            74..96 => {
                let stop = self.team.integrate();
                self.work_through(stop);
            }
            96..101 => self.revert(),
            101..107 => self.put_back(site),
            107..111 => self.roll_out(),
            111..115 => self.freeze(site),
            115..120 => _ = self.team.checkout.must(&format!("kweave site thaw {site}")),
            120..125 => self.follow_advice(),
            125..127 => self.render_a_shallow_clone(),
            _ => self.team.refuses_sparse_checkout(RENDER, &PARTS),
        }
    }

    /// Notes what a person who approves this deployment sees.
    fn note_approval(&mut self, id: &str, files: &Files) {
        let is_removal = files.text(&state_file(id)).contains("fn.kweave.dev/removed");
        let data = if is_removal { Values::new() } else { files.values("deployments", id) };
        self.approved.insert((id.into(), files.scheduled(id, data)));
        let addition = addition_of(site_of(id));
        self.approved.insert((addition.clone(), files.wanted(&addition)));
    }

    /// Of those among `ids` that exist.
    pub fn approve_by_command(&mut self, ids: &[&str]) {
        let files = self.team.checkout.files();
        let ids: Vec<_> = ids.iter().filter(|id| !files.text(&state_file(id)).is_empty()).collect();
        ids.iter().for_each(|id| self.note_approval(id, &files));
        // Unlike an ID, a glob passes over a deployment that cannot be approved.
        let globs: String = ids.iter().map(|id| format!(" {id}*")).collect();
        if !globs.is_empty() {
            self.team.count("approvals by command");
            let flag = self.team.pick(&["", " --allow-exec"]);
            self.team.checkout.must(&format!("kweave approve{flag}{globs}"));
        }
    }

    /// Of what the person sees after a render, with the command or with an editor.
    fn approve(&mut self, id: &'static str) {
        self.render();
        if self.team.one_in(3) {
            return self.approve_by_command(&[id]);
        }
        self.team.count("approvals by annotation");
        self.note_approval(id, &self.rendered.clone());
        if self.team.flavour.approval == Approval::ByResources && self.team.random.bool() {
            objects_of(id).iter().for_each(|name| self.claim(&format!("deployments/{id}/{name}.yaml")));
        } else {
            self.claim(&state_file(id));
        }
    }

    fn claim(&mut self, file: &str) {
        let checkout = &mut self.team.checkout;
        let text = checkout.text(file);
        checkout.log.push(format!("claim in {file}"));
        if text.contains("nephio.org/approved:") {
            checkout.fleet.write(file, text.replace(CLAIM[0], CLAIM[1]));
        } else if !text.is_empty() {
            checkout.fleet.write(file, text.replace("\ndata:", &format!("\n    {}\ndata:", CLAIM[1])));
        }
    }

    pub fn reset(&mut self, ids: &[&str]) {
        let files = self.team.checkout.files();
        self.given_up.extend(ids.iter().flat_map(|id| files.hand_edits(id)));
        self.team.checkout.must(&format!("kweave reset {}", ids.join(" ")));
    }

    /// `reset --keep` keeps each hand edit, or refuses.
    fn keep_hand_edits(&mut self) {
        self.render();
        let before = self.rendered.clone();
        let is_edited = |id: &&str| before.is_placed(id) && !before.hand_edits(id).is_empty();
        let Some(id) = DEPLOYMENTS.into_iter().find(is_edited) else { return };
        let outcome = self.team.checkout.run(&format!("kweave reset --keep --allow-exec {id}"));
        if outcome.code != Some(0) {
            outcome.failure(&["cannot be told from the changes of its inputs"]);
            return before.assert_same(&self.team.checkout.files(), "a refused reset wrote");
        }
        self.team.count("hand edits kept as overrides");
        self.given_up.extend(before.hand_edits(id));
        let after = self.team.checkout.files();
        let (was, is) = (before.scheduled(id, before.values("deployments", id)), after.wanted(id));
        for (key, edit) in was.iter().filter(|(_, value)| value.starts_with("by")) {
            assert_eq!(&is[key], edit, "{id} has lost a hand edit");
        }
    }

    /// At each stop: resolve your own files, and render.
    fn work_through(&mut self, mut stop: Option<Stop>) {
        self.has_merged = true;
        while let Some(present) = stop {
            self.render();
            stop = self.team.resume(present);
        }
    }

    /// An output that a revert has put back is not shipped over. If an approval was committed before its
    /// render, though, reverting that render gives the very files in which the approval is new.
    fn revert(&mut self) {
        let before = self.team.checkout.files();
        let stop = self.team.revert();
        self.has_merged = true;
        if self.team.flavour.is_careful && self.team.flavour.needs_person() {
            let reverted = self.team.checkout.files();
            self.render_once();
            let after = self.team.checkout.files();
            for id in DEPLOYMENTS.into_iter().filter(|id| !reverted.has_markers(&format!("clusters/{id}"))) {
                let [before, reverted, after] =
                    [&before, &reverted, &after].map(|files| files.values("clusters", id));
                if reverted != before && !before.is_empty() {
                    self.team.count("outputs put back by a revert");
                    assert_ne!(after, before, "the revert of {id} is undone");
                }
            }
        }
        self.work_through(stop);
    }

    /// An output that a person has put back stays, where a person approves.
    fn put_back(&mut self, site: &str) {
        self.render();
        let Some(commit) = self.team.recent_commit() else { return };
        let (directory, with_seals) = (self.team.pick(&["", site]), self.team.random.bool());
        let paths = format!("clusters/{directory} {}", if with_seals { "schedule.yaml" } else { "" });
        let before = self.rendered.clone();
        self.team.checkout.must("git add -A");
        self.team.checkout.run(&format!("git checkout -q --no-overlay {commit}~ -- {paths}"));
        let put_back = self.team.checkout.files();
        self.render();
        // Objects whose deployment is gone have no owner who could approve their removal.
        for id in DEPLOYMENTS.into_iter().filter(|id| !before.text(&state_file(id)).is_empty()) {
            let [before, put_back, after] =
                [&before, &put_back, &self.rendered].map(|files| files.below(&format!("clusters/{id}")));
            if put_back != before && self.team.flavour.needs_person() {
                self.team.count(if with_seals {
                    "outputs put back with their seals"
                } else {
                    "outputs put back"
                });
                put_back.assert_same(&after, "an output that was put back is shipped over");
            }
        }
    }

    /// A rollout never removes a deployment or an output, nor asks to.
    fn roll_out(&mut self) {
        let presence = |files: &Files| {
            DEPLOYMENTS.map(|id| {
                let has = |area| !files.values(area, id).is_empty();
                [has("deployments"), has("clusters"), !files.text(&state_file(id)).contains("/removed")]
            })
        };
        self.render();
        let before = presence(&self.rendered).concat();
        self.team.roll_out();
        self.render();
        let after = presence(&self.rendered).concat();
        assert!(before.iter().zip(&after).all(|(was, is)| *is || !was), "{before:?}, then {after:?}");
    }

    /// Freezing regenerates nothing and withdraws no approval.
    pub fn freeze(&mut self, site: &str) {
        self.render();
        let before = self.rendered.clone();
        for owner in owners().filter(|owner| site_of(owner) == site) {
            self.frozen.insert((owner.clone(), before.values("clusters", &owner)));
        }
        self.team.checkout.must(&format!("kweave site freeze {site}"));
        self.render();
        before
            .below("deployments")
            .assert_same(&self.rendered.below("deployments"), "a freeze has regenerated");
    }

    fn render_a_shallow_clone(&mut self) {
        let clone = self.team.shallow_clone();
        self.team.checkout.run_in(&clone.path(""), RENDER).success();
        self.render();
        self.rendered.assert_same(&Files::of(&clone), "a shallow clone renders something else");
    }
}
