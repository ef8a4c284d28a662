//! What the people of the model do.

use super::checkout::Checkout;
use super::{BRANCHES, FILES, Model, SITES};
use crate::fleet::builder::CLAIM;

const KEYS: [&str; 2] = ["x", "y"];
const STRATEGIES: [&str; 8] =
    ["", "", "", "-X ours", "-X theirs", "-s ours", "-s resolve", "--no-ff -X patience"];

impl Model {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn step(&mut self) {
        self.count("steps");
        self.make_move();
        // Some people commit without rendering.
        self.is_rendered = self.random.u32(..4) > 0;
        if self.is_rendered {
            self.render_and_check();
            self.checkout.commit();
        } else {
            self.checkout.commit();
            self.render_and_check();
            self.checkout.must("git reset -q --hard");
            self.checkout.must("git clean -qfd");
        }
    }

    fn make_move(&mut self) {
        let other = (self.branch + self.random.usize(1..BRANCHES.len())) % BRANCHES.len();
        let (site, file, branch) = (self.pick(&SITES), self.pick(&FILES), BRANCHES[other]);
        match self.random.u32(..113) {
            0..24 => {
                let (key, value) = (self.pick(&KEYS), self.pick(&["v0", "v1", "v2", "1.2", "1.20"]));
                let template = self.pick(&["app", "app", "next"]);
                self.checkout.set(&format!("templates/{template}/{file}"), key, value);
            }
            24..27 => {
                let tier = self.pick(&["edge", "edge", "core"]);
                self.checkout.set_tier(site, tier);
            }
            27..30 => {
                let value = format!("by{}", self.checkout.log.len());
                self.checkout.set(&format!("deployments/{site}/p-app/{file}"), "hand", &value);
            }
            30..33 => {
                self.given_up.extend(self.checkout.hand_edits(site));
                self.checkout.run(&format!("kweave reset {site}/p-app"));
            }
            33..54 => self.approve(site),
            54..72 => {
                self.checkout.must(&format!("git checkout -q {branch}"));
                self.branch = other;
            }
            72..88 => {
                let strategy = self.pick(&STRATEGIES);
                self.integrate("merge", &format!("{strategy} {branch}"));
            }
            88..94 => {
                let strategy = self.pick(&["", "-X ours", "-X theirs"]);
                self.integrate("rebase", &format!("{strategy} {branch}"));
            }
            94..100 => self.roll_out(site),
            100..103 => self.freeze(site),
            103..107 => self.thaw(site),
            _ => {
                let (strategy, back) = (self.pick(&["", "-X theirs"]), self.random.u32(..3));
                // The first commit is the whole fleet.
                if self.checkout.succeeds(&format!("git rev-parse -q --verify HEAD~{back}^")) {
                    self.integrate("revert", &format!("{strategy} HEAD~{back}"));
                }
            }
        }
    }

    pub fn ensure_rendered(&mut self) {
        if !self.is_rendered {
            self.render_and_check();
        }
    }

    /// Of what the person sees after a render, with the command or with an editor.
    fn approve(&mut self, site: &'static str) {
        self.ensure_rendered();
        let id = format!("{site}/p-app");
        let state = format!("deployments/{id}/nephio-deployment.yaml");
        if !self.checkout.fleet.has(&state) {
            return;
        }
        if !self.checkout.text(&state).contains("fn.kweave.dev/removed") {
            self.approved.insert((site, self.checkout.values("deployments", site)));
        }
        self.count("approvals");
        match self.random.u32(..3) {
            0 => _ = self.checkout.must(&format!("kweave approve {id}")),
            1 if self.checkout.is_manual => {
                FILES.iter().for_each(|file| self.claim(&format!("deployments/{id}/{file}")));
            }
            _ => self.claim(&state),
        }
    }

    fn claim(&mut self, file: &str) {
        self.checkout.log.push(format!("claim in {file}"));
        let text = self.checkout.text(file);
        if text.contains("nephio.org/approved:") {
            self.checkout.fleet.write(file, text.replace(CLAIM[0], CLAIM[1]));
        } else if !text.is_empty() {
            self.checkout.fleet.write(file, text.replace("\ndata:", &format!("\n    {}\ndata:", CLAIM[1])));
        }
    }

    /// At each stop: resolve your own files, and render.
    fn integrate(&mut self, operation: &'static str, arguments: &str) {
        self.count(operation);
        let mut is_done = self.checkout.succeeds(&format!("git {operation} {arguments}"));
        while !is_done {
            let conflicts = self.checkout.must("git diff --name-only --diff-filter=U");
            if conflicts.is_empty() {
                // Git refused to start, or found nothing to commit.
                self.checkout.run(&format!("git {operation} --abort"));
                return;
            }
            self.count("stops at conflicts");
            for own in conflicts.lines().filter(|file| Checkout::is_own(file)) {
                let side = self.pick(&["--ours", "--theirs"]);
                if !self.checkout.succeeds(&format!("git checkout -q {side} {own}")) {
                    // That side has thawed the site.
                    self.checkout.must(&format!("git rm -qf {own}"));
                }
            }
            self.render_and_check();
            self.checkout.must("git add -A");
            is_done = self.checkout.succeeds(&format!("git {operation} --continue"));
        }
    }
}
