//! What must hold after each render.

use super::checkout::Values;
use super::{Model, SITES};

impl Model {
    pub fn render_and_check(&mut self) {
        let mut hand_edits = SITES.map(|site| self.checkout.hand_edits(site));
        let first = self.checkout.run("kweave render");
        if first.code != Some(0) {
            // The only conflict that is left to a person is one in a hand edit.
            let stderr = first.failure(&["merge conflict", "kweave reset"]).stderr;
            assert!(stderr.lines().all(|line| line.starts_with("error: deployments/")), "{stderr}");
            let mut ids = String::new();
            for (site, edits) in SITES.iter().zip(&mut hand_edits) {
                if stderr.contains(&format!("kweave reset {site}/")) {
                    self.expect_hand_edit(site, edits);
                    self.count("conflicts in hand edits");
                    ids += &format!(" {site}/p-app");
                    edits.clear();
                }
            }
            self.checkout.must(&format!("kweave reset{ids}"));
            self.checkout.must("kweave render");
        }
        self.checkout.must("kweave render --check");
        for (site, edits) in SITES.into_iter().zip(hand_edits) {
            self.check_site(site, &edits);
        }
    }

    fn check_site(&mut self, site: &'static str, edits: &Values) {
        let [values, shipped] = ["deployments", "clusters"].map(|area| self.checkout.values(area, site));
        assert!(
            shipped.is_empty() || self.approved.contains(&(site, shipped.clone())),
            "{site} runs {shipped:?}"
        );
        if values.is_empty() {
            assert!(
                self.checkout.text(&format!("sites/{site}/site.yaml")).contains("core"),
                "{site} is gone"
            );
            return;
        }
        assert!(edits.iter().all(|edit| values.contains(edit)), "{site} has lost {edits:?}");
        let state = self.checkout.state(site);
        assert!(state != "Scheduled" || shipped == values, "{site} is scheduled, and runs {shipped:?}");
        if state == "AwaitingRemoval" || !edits.is_empty() {
            return;
        }
        let generated = self.checkout.template_values();
        if state == "Diverged" || values != generated {
            self.expect_hand_edit(site, edits);
            self.checkout.must(&format!("kweave reset {site}/p-app"));
            self.checkout.must("kweave render");
        }
    }

    /// Nothing else may keep a deployment from following its template.
    fn expect_hand_edit(&mut self, site: &str, edits: &Values) {
        if edits.is_empty() {
            assert!(self.edited.contains(site), "{site} needs a reset, though nobody has edited it");
            self.count("resets after a hand edit that Git dropped");
        }
    }
}
