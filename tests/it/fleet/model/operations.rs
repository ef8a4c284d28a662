//! The moves of an operator, each with its own law.

use std::collections::BTreeMap;

use super::{Model, SITES, TEMPLATES};

impl Model {
    /// A rollout never removes a deployment or an output, nor asks to.
    pub fn roll_out(&mut self, site: &str) {
        self.ensure_rendered();
        let template = self.pick(&TEMPLATES);
        let step = match self.random.u32(..6) {
            0 => "--finish".into(),
            1 => "--abort".into(),
            _ if !self.checkout.is_placed_on(site) => return,
            2 => format!("--to {template} --select tier=edge"),
            _ => format!("--to {template} --select wave=wave-{site}"),
        };
        self.count("steps of a rollout");
        let before = SITES.map(|site| self.presence(site));
        self.checkout.must(&format!("kweave rollout main/app {step}"));
        self.checkout.must("git add -A");
        self.render_and_check();
        for (site, before) in SITES.iter().zip(before) {
            let after = self.presence(site);
            assert!(
                before.iter().zip(after).all(|(was, is)| is || !was),
                "{site}: {before:?}, then {after:?}"
            );
        }
        // The step's own render decides whether the results are committed.
        self.checkout.must("git checkout -q .");
        self.checkout.must("git clean -qfd");
    }

    /// Whether the site has a deployment, has an output, and awaits no removal.
    fn presence(&self, site: &str) -> [bool; 3] {
        let has = |area| !self.checkout.values(area, site).is_empty();
        [has("deployments"), has("clusters"), self.checkout.state(site) != "AwaitingRemoval"]
    }

    /// Freezing regenerates nothing and withdraws no approval.
    pub fn freeze(&mut self, site: &str) {
        self.ensure_rendered();
        self.count("freezes");
        let before = self.generated_files();
        self.checkout.must(&format!("kweave site freeze {site}"));
        self.render_and_check();
        assert_eq!(self.generated_files(), before);
    }

    pub fn thaw(&mut self, site: &str) {
        self.checkout.must(&format!("kweave site thaw {site}"));
    }

    fn generated_files(&self) -> BTreeMap<String, String> {
        let files = self.checkout.fleet.files().into_iter();
        let is_generated = |path: &str| path.starts_with("deployments/") || path.starts_with("clusters/");
        files
            .filter(|(path, _)| is_generated(path))
            .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
            .collect()
    }
}
