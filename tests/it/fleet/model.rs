//! A team's random work on a fleet in real Git, checked after every step.
//!
//! `KWEAVE_MODEL_STEPS` sets the number of steps, and `KWEAVE_MODEL_SEED` the first episode's seed. For a long
//! run, `KWEAVE_MODEL_BINARIES` names a directory with a faster build of `kweave`.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::*;

const STEPS_PER_EPISODE: u64 = 40;
const SITES: [&str; 2] = ["a", "b"];
const BRANCHES: [&str; 3] = ["main", "left", "right"];
const FILES: [&str; 2] = ["one.yaml", "two.yaml"];
const KEYS: [&str; 2] = ["x", "y"];
const STRATEGIES: [&str; 8] =
    ["", "", "", "-X ours", "-X theirs", "-s ours", "-s resolve", "--no-ff -X patience"];

/// The `data` lines of a deployment's or an output's files.
type Values = Vec<String>;

struct Model {
    fleet: Fleet,
    random: fastrand::Rng,
    /// Everything that anyone has approved on any branch, with its site.
    approved: BTreeSet<(&'static str, Values)>,
    /// Its place in [`BRANCHES`].
    branch: usize,
    log: Vec<String>,
    counts: BTreeMap<&'static str, usize>,
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}

impl Model {
    fn new(seed: u64) -> Self {
        let is_manual = seed.is_multiple_of(2);
        let fleet = Fleet::new(&format!("autoApprove: {is_manual}"));
        for file in FILES {
            let policy = if is_manual { format!("  annotations:\n    {MANUAL}\n") } else { String::new() };
            // Git merges changes to different values, since other lines lie between them.
            let data = "data:\n  x: v0\n  gap1: '-'\n  y: v0\n  gap2: '-'\n  hand: none\n";
            let text =
                format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\n{policy}{data}", &file[..3]);
            fleet.write(&format!("templates/app/{file}"), text);
        }
        fleet.site("a", "tier: edge").site("b", "tier: edge").topology(&on_edge("app", ""));
        fleet.start_git();
        let style = if seed.is_multiple_of(3) { "zdiff3" } else { "merge" };
        let start =
            "kweave render && git add -A && git commit -qm start && git branch left && git branch right";
        fleet.run(&format!("git config merge.conflictStyle {style} && {start}")).success();
        let (approved, counts) = Default::default();
        Self {
            fleet,
            random: fastrand::Rng::with_seed(seed),
            approved,
            branch: 0,
            log: vec![format!("seed {seed}")],
            counts,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    fn run(&self, command: &str) -> crate::support::Outcome {
        self.fleet.run(&format!("PATH=${{KWEAVE_MODEL_BINARIES:+$KWEAVE_MODEL_BINARIES:}}$PATH; {command}"))
    }

    fn try_run(&mut self, command: &str) -> bool {
        self.log.push(command.into());
        self.run(command).code == Some(0)
    }

    fn lines(&self, directory: &str) -> Vec<String> {
        let texts =
            FILES.map(|file| std::fs::read_to_string(self.fleet.path(&format!("{directory}/{file}"))));
        texts.iter().flatten().flat_map(|text| text.lines()).map(|line| line.trim().into()).collect()
    }

    fn values(&self, area: &str, site: &str) -> Values {
        let mut lines = self.lines(&format!("{area}/{site}/p-app"));
        lines.retain(|line| ["x:", "y:", "hand:"].iter().any(|key| line.starts_with(key)));
        lines
    }

    fn hand_edits(&self, site: &str) -> Values {
        let state = std::fs::read_to_string(
            self.fleet.path(&format!("deployments/{site}/p-app/nephio-deployment.yaml")),
        );
        let is_given_up = state.is_ok_and(|state| state.contains("v2-reset"));
        let mut values = self.values("deployments", site);
        values.retain(|line| line.starts_with("hand: by") && !is_given_up);
        values
    }

    fn set(&mut self, file: &str, key: &str, value: &str) {
        self.log.push(format!("set {key}: {value} in {file}"));
        let Ok(text) = std::fs::read_to_string(self.fleet.path(file)) else { return };
        if let Some(line) = text.lines().find(|line| line.starts_with(&format!("  {key}:"))) {
            self.fleet.write(file, text.replace(line, &format!("  {key}: {value}")));
        }
    }

    fn step(&mut self) {
        let other = (self.branch + self.random.usize(1..BRANCHES.len())) % BRANCHES.len();
        let (site, file, branch) = (self.pick(&SITES), self.pick(&FILES), BRANCHES[other]);
        match self.random.u32(..100) {
            0..24 => {
                let (key, value) = (self.pick(&KEYS), self.pick(&["v0", "v1", "v2", "1.2", "1.20"]));
                self.set(&format!("templates/app/{file}"), key, value);
            }
            24..27 => {
                let tier = self.pick(&["edge", "edge", "core"]);
                self.log.push(format!("site {site} is {tier}"));
                self.fleet.site(site, &format!("tier: {tier}"));
            }
            27..30 => {
                let value = format!("by{}", self.log.len());
                self.set(&format!("deployments/{site}/p-app/{file}"), "hand", &value);
            }
            30..33 => _ = self.try_run(&format!("kweave reset {site}/p-app")),
            33..54 => self.approve(site),
            54..72 => {
                assert!(self.try_run(&format!("git checkout -q {branch}")));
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
            _ => {
                let (strategy, back) = (self.pick(&["", "-X theirs"]), self.random.u32(..3));
                // The first commit is the whole fleet.
                if self.try_run(&format!("git rev-parse -q --verify HEAD~{back}^")) {
                    self.integrate("revert", &format!("{strategy} HEAD~{back}"));
                }
            }
        }
        // Some people commit without rendering.
        let is_rendered = self.random.u32(..4) > 0;
        let commit = "git add -A && git commit -qm step";
        if !is_rendered {
            self.try_run(commit);
        }
        self.render_and_check();
        self.try_run(if is_rendered { commit } else { "git reset -q --hard && git clean -qfd" });
    }

    /// Of what the person sees after a render, with the command or with an editor.
    fn approve(&mut self, site: &'static str) {
        self.render_and_check();
        let (id, seen) = (format!("{site}/p-app"), self.values("deployments", site));
        let state = format!("deployments/{id}/nephio-deployment.yaml");
        if !self.fleet.has(&state) {
            return;
        }
        if self.fleet.status(&id)["state"] != "AwaitingRemoval" {
            self.approved.insert((site, seen));
        }
        self.count("approvals");
        let edits = match self.random.u32(..3) {
            0 => return assert!(self.try_run(&format!("kweave approve {id}"))),
            1 if self.fleet.read("templates/app/one.yaml").contains(MANUAL) => {
                FILES.map(|file| format!("deployments/{id}/{file}")).to_vec()
            }
            _ => vec![state],
        };
        for file in edits {
            self.log.push(format!("claim in {file}"));
            let Ok(text) = std::fs::read_to_string(self.fleet.path(&file)) else { continue };
            if text.contains("nephio.org/approved:") {
                self.fleet.write(&file, text.replace(CLAIM[0], CLAIM[1]));
            } else {
                self.fleet.write(&file, text.replace("\ndata:", &format!("\n    {}\ndata:", CLAIM[1])));
            }
        }
    }

    /// At each stop: resolve your own files, and render.
    fn integrate(&mut self, operation: &'static str, arguments: &str) {
        self.count(operation);
        let mut is_done = self.try_run(&format!("git {operation} {arguments}"));
        while !is_done {
            let conflicts = self.run("git diff --name-only --diff-filter=U").success();
            if conflicts.is_empty() {
                // Git refused to start, or found nothing to commit.
                self.try_run(&format!("git {operation} --abort"));
                return;
            }
            self.count("stops at conflicts");
            for own in
                conflicts.lines().filter(|file| file.starts_with("templates/") || file.starts_with("sites/"))
            {
                let side = self.pick(&["--ours", "--theirs"]);
                assert!(self.try_run(&format!("git checkout -q {side} {own}")));
            }
            self.render_and_check();
            is_done = self.try_run(&format!("git add -A && git {operation} --continue"));
        }
    }

    fn render_and_check(&mut self) {
        let mut hand_edits = SITES.map(|site| self.hand_edits(site));
        self.log.push("kweave render".into());
        let first = self.run("kweave render");
        if first.code != Some(0) {
            // The only conflict that is left to a person is one in a deployment.
            let stderr = first.failure(&["merge conflict", "kweave reset"]).stderr;
            assert!(stderr.lines().all(|line| line.starts_with("error: deployments/")), "{stderr}");
            let mut ids = String::new();
            for (site, edits) in SITES.iter().zip(&mut hand_edits) {
                if stderr.contains(&format!("kweave reset {site}/")) {
                    self.count(if edits.is_empty() {
                        "resets without a hand edit"
                    } else {
                        "conflicts in hand edits"
                    });
                    ids += &format!(" {site}/p-app");
                    edits.clear();
                }
            }
            assert!(self.try_run(&format!("kweave reset{ids} && kweave render")));
        }
        self.run("kweave render --check").success();

        for (site, edits) in SITES.into_iter().zip(hand_edits) {
            let (values, shipped) = (self.values("deployments", site), self.values("clusters", site));
            assert!(
                shipped.is_empty() || self.approved.contains(&(site, shipped.clone())),
                "{site} runs {shipped:?}"
            );
            if values.is_empty() {
                assert!(
                    self.fleet.read(&format!("sites/{site}/site.yaml")).contains("core"),
                    "{site} is gone"
                );
                continue;
            }
            assert!(edits.iter().all(|edit| values.contains(edit)), "{site} has lost {edits:?}");
            let state = self.fleet.status(&format!("{site}/p-app"))["state"].take();
            assert!(state != "Scheduled" || shipped == values, "{site} is scheduled, and runs {shipped:?}");
            if state == "Diverged" && edits.is_empty() {
                self.count("resets without a hand edit");
                assert!(self.try_run(&format!("kweave reset {site}/p-app && kweave render")));
            }
        }
    }
}

#[test]
fn only_approved_data_ship_one_render_settles_and_no_hand_edit_is_lost() {
    if !crate::support::has_tools(&["git"]) {
        return;
    }
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (steps, first_seed) = (number("KWEAVE_MODEL_STEPS", 80), number("KWEAVE_MODEL_SEED", 1));
    let mut totals: BTreeMap<_, usize> = BTreeMap::new();
    for seed in first_seed..first_seed + steps.div_ceil(STEPS_PER_EPISODE) {
        let mut model = Model::new(seed);
        for _ in 0..STEPS_PER_EPISODE {
            model.count("steps");
            model.step();
        }
        for (what, count) in &model.counts {
            *totals.entry(*what).or_default() += count;
        }
        eprintln!("after seed {seed}: {totals:?}");
    }
}
