//! What must hold after each render.

use super::checkout::Output;
use super::{Model, SITES};

impl Model {
    pub fn render_and_check(&mut self) {
        let mut hand_edits = SITES.map(|site| self.hand_edits_to_keep(site));
        let outputs = SITES.map(|site| self.checkout.output(site));
        let first = self.checkout.run("kweave render");
        if first.code != Some(0) {
            // The only conflict that is left to a person is one in a deployment with a hand edit.
            let stderr = first.failure(&["merge conflict", "kweave reset"]).stderr;
            assert!(stderr.lines().all(|line| line.starts_with("error: deployments/")), "{stderr}");
            let mut ids = String::new();
            for (site, edits) in SITES.iter().zip(&mut hand_edits) {
                if stderr.contains(&format!("kweave reset {site}/")) {
                    assert!(!self.checkout.hand_edits(site).is_empty(), "{site} has no hand edit: {stderr}");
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
        for (site, before) in SITES.into_iter().zip(outputs) {
            self.check_freeze(site, &before);
        }
    }

    /// Only where Git has parted a frozen output from its seal may a render put an approved one back.
    fn check_freeze(&mut self, site: &str, before: &Output) {
        let after = self.checkout.output(site);
        if self.checkout.is_frozen(site) && self.outputs.contains(before) {
            self.count("renders of a frozen site");
            assert_eq!(after.texts, before.texts, "{site} is frozen");
        }
        self.outputs.insert(after);
    }

    fn hand_edits_to_keep(&self, site: &str) -> Vec<String> {
        let mut edits = self.checkout.hand_edits(site);
        edits.retain(|edit| !(self.checkout.awaits_reset(site) && self.given_up.contains(edit)));
        edits
    }

    fn check_site(&mut self, site: &'static str, edits: &[String]) {
        let [values, shipped] = ["deployments", "clusters"].map(|area| self.checkout.values(area, site));
        assert!(
            shipped.is_empty() || self.approved.contains(&(site, shipped.clone())),
            "{site} runs {shipped:?}"
        );
        if values.is_empty() {
            assert!(!self.checkout.is_placed_on(site), "{site} is gone");
            return;
        }
        assert!(edits.iter().all(|edit| values.contains(edit)), "{site} has lost {edits:?}");
        let state = self.checkout.state(site);
        assert!(state != "Scheduled" || shipped == values, "{site} is scheduled, and runs {shipped:?}");
        if self.checkout.is_placed_on(site) && self.checkout.hand_edits(site).is_empty() {
            assert_ne!(state, "Diverged", "{site} has no hand edit");
            assert_eq!(values, self.checkout.template_values(site), "{site} does not follow its template");
        }
    }
}
