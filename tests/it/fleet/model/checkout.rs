//! The model's repository: its commands, which are logged, and what its files say.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{FILES, SITES, TEMPLATES};
use crate::fleet::builder::*;
use crate::support::{Outcome, binaries, data};

/// The `data` lines of a deployment's or an output's files.
pub type Values = Vec<String>;

/// The texts of a site's files in `clusters/`, and the lines of `schedule.yaml` that seal them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Output {
    pub texts: [String; 2],
    seals: Vec<String>,
}

const TOPOLOGY: &str = "topologies/main/topology.yaml";

pub struct Checkout {
    pub fleet: Fleet,
    pub log: Vec<String>,
    /// Whether its resources ask for approval, and not the Fleet.
    pub is_manual: bool,
    kweave: PathBuf,
}

impl Checkout {
    pub fn new(seed: u64) -> Self {
        let is_manual = seed.is_multiple_of(2);
        let fleet = Fleet::new(&format!("autoApprove: {is_manual}"));
        for file in FILES {
            let policy = if is_manual { format!("  annotations:\n    {MANUAL}\n") } else { String::new() };
            // Git merges changes to different values, since other lines lie between them.
            let data = "data:\n  x: v0\n  gap1: '-'\n  y: v0\n  gap2: '-'\n  hand: none\n";
            let text =
                format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\n{policy}{data}", &file[..3]);
            for (template, x) in TEMPLATES.iter().zip(["x: v0", "x: v3"]) {
                fleet.write(&format!("templates/{template}/{file}"), text.replace("x: v0", x));
            }
        }
        fleet.topology(&on_edge("app", "").replace("spec: {templateId: app}", "spec:\n  templateId: app"));
        fleet.start_git();

        let directory = std::env::var_os("KWEAVE_MODEL_BINARIES").map_or(binaries().into(), PathBuf::from);
        let mut checkout = Self { fleet, log: Vec::new(), is_manual, kweave: directory.join("kweave") };
        SITES.iter().for_each(|site| checkout.set_tier(site, "edge"));
        let style = if seed.is_multiple_of(3) { "zdiff3" } else { "merge" };
        checkout.must(&format!("git config merge.conflictStyle {style}"));
        checkout.must("kweave render");
        checkout.commit();
        checkout.must("git branch left");
        checkout.must("git branch right");
        checkout
    }

    /// With no shell, which would double the number of processes. The clock is the log's length, so
    /// that a seed always gives the same commits.
    pub fn run(&mut self, line: &str) -> Outcome {
        self.log.push(line.into());
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let date = format!("@{} +0000", 1_700_000_000 + self.log.len());
        let output = Command::new(if program == "kweave" { &self.kweave } else { Path::new(program) })
            .args(words)
            .current_dir(self.fleet.path(""))
            .envs([("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)])
            .env_remove("KWEAVE_DB")
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into();
        Outcome { code: output.status.code(), stdout: output.stdout, stderr }
    }

    pub fn succeeds(&mut self, line: &str) -> bool {
        self.run(line).code == Some(0)
    }

    #[track_caller]
    pub fn must(&mut self, line: &str) -> String {
        self.run(line).success()
    }

    /// Git refuses if nothing has changed.
    pub fn commit(&mut self) {
        self.must("git add -A");
        self.run("git commit -qm step");
    }

    /// Empty if there is no such file.
    pub fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.fleet.path(file)).unwrap_or_default()
    }

    pub fn set(&mut self, file: &str, key: &str, value: &str) {
        self.log.push(format!("set {key}: {value} in {file}"));
        let text = self.text(file);
        if let Some(line) = text.lines().find(|line| line.starts_with(&format!("  {key}:"))) {
            self.fleet.write(file, text.replace(line, &format!("  {key}: {value}")));
        }
    }

    pub fn set_tier(&mut self, site: &str, tier: &str) {
        self.log.push(format!("site {site} is {tier}"));
        self.fleet.site(site, &format!("tier: {tier}, wave: wave-{site}"));
    }

    pub fn is_placed_on(&self, site: &str) -> bool {
        self.text(&format!("sites/{site}/site.yaml")).contains("edge")
    }

    pub fn is_frozen(&self, site: &str) -> bool {
        self.fleet.has(&format!("frozen/{site}.yaml"))
    }

    pub fn output(&self, site: &str) -> Output {
        let schedule = self.text("schedule.yaml");
        let is_site = |line: &str| SITES.iter().any(|other| line.starts_with(&format!("  {other}:")));
        let from_site = schedule.lines().skip_while(|line| !line.starts_with(&format!("  {site}:")));
        let entry = from_site.skip(1).take_while(|line| !is_site(line));
        Output {
            texts: FILES.map(|file| self.text(&format!("clusters/{site}/p-app/{file}"))),
            seals: entry.filter(|line| line.contains("approvedObjects")).map(Into::into).collect(),
        }
    }

    pub fn values(&self, area: &str, site: &str) -> Values {
        self.values_in(&format!("{area}/{site}/p-app"))
    }

    /// Of the last wave that selects the site, or else of the Template's own template.
    pub fn template_values(&self, site: &str) -> Values {
        let spec = data(&self.text(TOPOLOGY))[0]["spec"].take();
        let selects = |wave: &&serde_json::Value| {
            let selector = wave["select"]["expression"].as_str().unwrap();
            selector.contains("edge") || selector.contains(&format!("wave-{site}"))
        };
        let version = spec["rollout"].as_array().into_iter().flatten().rfind(selects).unwrap_or(&spec);
        self.values_in(&format!("templates/{}", version["templateId"].as_str().unwrap()))
    }

    /// Whether a person must resolve a conflict in it.
    pub fn is_own(file: &str) -> bool {
        ["templates/", "sites/", "frozen/", TOPOLOGY].iter().any(|start| file.starts_with(start))
    }

    fn values_in(&self, directory: &str) -> Values {
        let texts = FILES.map(|file| self.text(&format!("{directory}/{file}")));
        let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
        let is_value = |line: &&str| ["x:", "y:", "hand:"].iter().any(|key| line.starts_with(key));
        lines.filter(is_value).map(Into::into).collect()
    }

    /// On either side of any conflict.
    pub fn hand_edits(&self, site: &str) -> Values {
        let mut values = self.values("deployments", site);
        values.retain(|line| line.starts_with("hand: by"));
        values
    }

    pub fn awaits_reset(&self, site: &str) -> bool {
        self.text(&format!("deployments/{site}/p-app/nephio-deployment.yaml")).contains("v2-reset")
    }

    pub fn state(&self, site: &str) -> String {
        self.fleet.status(&format!("{site}/p-app"))["state"].as_str().unwrap_or_default().into()
    }

    /// Prints the log, and keeps a copy of the repository.
    pub fn report(&self, seed: u64) {
        let copy = format!("{}/model-{seed}", env!("CARGO_TARGET_TMPDIR"));
        self.fleet.run(&format!("rm -rf '{copy}' && cp -R . '{copy}'")).success();
        eprintln!("seed {seed} has failed in {copy}, after:\n  {}", self.log.join("\n  "));
    }
}
