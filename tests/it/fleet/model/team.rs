//! What people do whichever store their fleet has: they edit its inputs, and work with Git.

use super::checkout::Checkout;
use super::files::Files;
use super::flavour::{self, Flavour, TOPOLOGY};
use super::{Counts, DEPLOYMENTS, OBJECTS, SITES, TEMPLATES};
use crate::fleet::builder::OVERRIDE;
use crate::support::Scratch;

pub const BRANCHES: [&str; 3] = ["main", "left", "right"];
const STRATEGIES: [&str; 8] =
    ["", "", "", "-X ours", "-X theirs", "-s ours", "-s resolve", "--no-ff -X patience"];

pub const SITUATIONS: &[&str] = &[
    "edits of a chart",
    "edits of a plugin",
    "overrides",
    "steps of a rollout",
    "merge",
    "merge --squash",
    "rebase",
    "cherry-pick",
    "revert",
    "stops at conflicts",
    "shallow clones",
    "sparse checkouts",
];

pub struct Team {
    pub checkout: Checkout,
    pub flavour: Flavour,
    pub random: fastrand::Rng,
    pub branch: &'static str,
    pub counts: Counts,
}

/// One of Git's operations that bring commits together, at a conflict.
pub struct Stop {
    operation: &'static str,
    pub conflicts: Vec<String>,
}

/// Whether a person wrote the file, and so must resolve a conflict in it.
pub fn is_written(file: &str) -> bool {
    let starts =
        ["templates/", "sites/", "frozen/", "overrides/", "plugins/", "charts/", "fleet.yaml", TOPOLOGY];
    starts.iter().any(|start| file.starts_with(start))
}

/// The ConfigMaps of a deployment.
pub fn objects_of(id: &str) -> &'static [&'static str] {
    if id.ends_with("aux") { &["aux"] } else { &OBJECTS }
}

impl Team {
    pub fn new(store: &str, seed: u64, flavour: Flavour) -> Self {
        let mut checkout = Checkout::new(flavour.fleet(), format!("{store}-{seed}"));
        checkout.log.push(format!("{flavour:?}"));
        let mut random = fastrand::Rng::with_seed(seed);
        if random.bool() {
            checkout.must("git config merge.conflictStyle zdiff3");
        }
        Self { checkout, flavour, random, branch: BRANCHES[0], counts: Counts::new() }
    }

    /// Commits the fleet, and starts the other branches from there.
    pub fn branch_out(&mut self) {
        self.checkout.commit();
        self.checkout.must("git tag start");
        BRANCHES[1..].iter().for_each(|branch| _ = self.checkout.must(&format!("git branch {branch}")));
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// A number below 128 that chooses the next move. The first 36 edit an input, which the few and short
    /// episodes with a chart do more often.
    pub fn roll(&mut self) -> u32 {
        let is_edit = self.flavour.has_chart && self.random.bool();
        self.random.u32(..if is_edit { 36 } else { 128 })
    }

    pub fn edit_input(&mut self) {
        let (knobs, value) = (self.flavour.knobs(), self.pick(&["v0", "v1", "v2"]));
        if !knobs.is_empty() && self.random.bool() {
            let (file, start) = self.pick(&knobs);
            self.count(if file.starts_with("charts/") { "edits of a chart" } else { "edits of a plugin" });
            // A command of sed ends with a slash.
            let end = if start.ends_with('/') { format!("{value}/") } else { value.into() };
            return self.checkout.set(file, start, &end);
        }
        let site = flavour::site_file(self.pick(&SITES));
        match self.random.u32(..if self.flavour.has_namespace { 24 } else { 15 }) {
            0 | 1 => {
                let tier = self.pick(&["edge", "core"]);
                self.checkout.set(&site, "  tier: ", tier);
            }
            2 | 3 => self.edit_override(value),
            14.. => self.checkout.set(&site, "  zone: ", value),
            _ => {
                let template = self.pick(&["app", "app", "app", "next", "aux"]);
                let file = format!("templates/{template}/{}.yaml", self.pick(objects_of(template)));
                let (start, value) =
                    (self.pick(&["  x: ", "  y: "]), self.pick(&[value, value, value, "1.2", "1.20"]));
                self.checkout.set(&file, start, value);
            }
        }
    }

    fn edit_override(&mut self, value: &str) {
        self.count("overrides");
        let id = self.pick(&DEPLOYMENTS);
        let name = objects_of(id)[0];
        let file = format!("overrides/{id}/patch.yaml");
        let text = self.checkout.text(&file);
        if text.is_empty() {
            let metadata = format!("metadata:\n  name: {name}\n  annotations: {{{OVERRIDE}}}");
            self.checkout.write(
                &file,
                &format!("apiVersion: v1\nkind: ConfigMap\n{metadata}\ndata:\n  over: {value}\n"),
            );
        } else if self.random.bool() {
            self.checkout.set(&file, "  over: ", value);
        } else {
            self.checkout.must(&format!("git rm -qf {file}"));
        }
    }

    pub fn roll_out(&mut self) {
        let (template, site) = (self.pick(&TEMPLATES), self.pick(&SITES));
        let step = match self.random.u32(..6) {
            0 => format!("--finish --to {template}"),
            1 => "--abort".into(),
            _ if !self.checkout.files().is_placed(&format!("{site}/p-app")) => return,
            2 => format!("--to {template} --select tier=edge"),
            _ => format!("--to {template} --select wave=wave-{site}"),
        };
        let outcome = self.checkout.run(&format!("kweave rollout main/app {step}"));
        // `--finish` takes only a version that the rollout has.
        if outcome.code != Some(1) || !step.starts_with("--finish") {
            outcome.success();
            self.count("steps of a rollout");
        }
    }

    fn other_branch(&mut self) -> &'static str {
        let others: Vec<_> = BRANCHES.into_iter().filter(|branch| *branch != self.branch).collect();
        self.pick(&others)
    }

    pub fn switch(&mut self) {
        let branch = self.other_branch();
        self.switch_to(branch);
    }

    pub fn switch_to(&mut self, branch: &'static str) {
        self.branch = branch;
        self.checkout.must(&format!("git checkout -q {branch}"));
    }

    /// One of the branch's last commits, from the episode's own.
    pub fn recent_commit(&mut self) -> Option<String> {
        let commits = self.checkout.must("git rev-list --no-merges -4 start..HEAD");
        let commits: Vec<_> = commits.lines().collect();
        (!commits.is_empty()).then(|| self.pick(&commits).into())
    }

    /// Brings in another branch's work.
    pub fn integrate(&mut self) -> Option<Stop> {
        let operation = self.pick(&[
            "merge",
            "merge",
            "merge",
            "merge --squash",
            "merge --squash",
            "rebase",
            "cherry-pick",
        ]);
        let strategies: &[&str] = if operation == "merge" { &STRATEGIES } else { &STRATEGIES[..5] };
        let arguments = format!("{} {}", self.pick(strategies), self.other_branch());
        self.start(operation, &arguments)
    }

    pub fn revert(&mut self) -> Option<Stop> {
        let arguments = format!("{} {}", self.pick(&["", "-X theirs"]), self.recent_commit()?);
        self.start("revert", &arguments)
    }

    fn start(&mut self, operation: &'static str, arguments: &str) -> Option<Stop> {
        self.count(operation);
        let is_done = self.checkout.succeeds(&format!("git {operation} {arguments}"));
        if is_done { None } else { self.stop_of(operation) }
    }

    /// Goes on from the files as they are.
    pub fn resume(&mut self, Stop { operation, .. }: Stop) -> Option<Stop> {
        self.checkout.must("git add -A");
        let is_done =
            operation == "merge --squash" || self.checkout.succeeds(&format!("git {operation} --continue"));
        if is_done { None } else { self.stop_of(operation) }
    }

    /// Resolves the conflicts in what people wrote, each for one side.
    fn stop_of(&mut self, operation: &'static str) -> Option<Stop> {
        let conflicts = self.checkout.must("git diff --name-only --diff-filter=U");
        if conflicts.is_empty() {
            // Git refused to start, or found nothing to commit.
            self.checkout.run(&format!("git {operation} --abort"));
            return None;
        }
        self.count("stops at conflicts");
        for file in conflicts.lines().filter(|file| is_written(file)) {
            let side = self.pick(&["--ours", "--theirs"]);
            self.take_side(side, file);
        }
        Some(Stop { operation, conflicts: conflicts.lines().map(Into::into).collect() })
    }

    pub fn take_side(&mut self, side: &str, file: &str) {
        // That side may have no such file. Where Git has taken the file for one that both sides renamed,
        // each side has markers of its own, and the branch's version is the one to be had.
        let is_taken = self.checkout.succeeds(&format!("git checkout -q {side} -- {file}"))
            && (!self.checkout.text(file).contains("<<<<<<< ")
                || self.checkout.succeeds(&format!("git checkout -q HEAD -- {file}")));
        if !is_taken {
            self.checkout.must(&format!("git rm -qf -- {file}"));
        }
    }

    /// Of the last commit of each branch.
    pub fn shallow_clone(&mut self) -> Scratch {
        self.count("shallow clones");
        let (clone, origin) = (Scratch::new(), self.checkout.fleet.path(""));
        let options =
            "--template= --depth 1 --no-single-branch -c user.name=test -c user.email=test@example.com";
        self.checkout
            .run_in(&clone.path(""), &format!("git clone -q {options} file://{} .", origin.display()))
            .success();
        clone
    }

    /// With a part of the fleet left out of the checkout, `command` must say so, and change no file.
    pub fn refuses_sparse_checkout(&mut self, command: &str, parts: &[&str]) {
        let (part, whole) = (self.pick(parts), self.checkout.files());
        if !whole.0.keys().any(|file| file.starts_with(part) && file.ends_with(".yaml")) {
            return;
        }
        self.count("sparse checkouts");
        self.checkout.must("git update-index -q --refresh");
        self.checkout.must(&format!("git sparse-checkout set --no-cone /* !/{part}"));
        let sparse = self.checkout.files();
        assert_ne!(sparse, whole);
        self.checkout.run(command).failure(&["sparse"]);
        sparse.assert_same(&self.checkout.files(), "a sparse checkout was written to");
        self.checkout.must("git sparse-checkout disable");
        std::fs::remove_file(self.checkout.fleet.path(".git/info/sparse-checkout")).unwrap();
        whole.assert_same(&Files::of(&self.checkout.fleet), "the whole checkout is not back");
    }
}
