//! An episode's repository, and the log of what was done in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::files::Files;
use crate::fleet::builder::Fleet;
use crate::support::{Outcome, binaries};

pub struct Checkout {
    pub fleet: Fleet,
    pub log: Vec<String>,
    /// Names the copy that a failure leaves.
    name: String,
    kweave: PathBuf,
}

impl Checkout {
    pub fn new(fleet: Fleet, name: String) -> Self {
        let directory = std::env::var_os("KWEAVE_MODEL_BINARIES").map_or(binaries().into(), PathBuf::from);
        fleet.start_git();
        Self { fleet, log: Vec::new(), name, kweave: directory.join("kweave") }
    }

    /// With no shell, which would double the number of processes. The clock is the log's length, so
    /// that a seed always gives the same commits.
    pub fn run_in(&mut self, directory: &Path, line: &str) -> Outcome {
        let is_elsewhere = directory != self.fleet.path("");
        self.log.push(if is_elsewhere { format!("{line}   (in a copy)") } else { line.into() });
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let date = format!("@{} +0000", 1_700_000_000 + self.log.len());
        let output = Command::new(if program == "kweave" { &self.kweave } else { Path::new(program) })
            .args(words)
            .current_dir(directory)
            .envs([("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)])
            .env_remove("KWEAVE_DB")
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into();
        Outcome { code: output.status.code(), stdout: output.stdout, stderr }
    }

    pub fn run(&mut self, line: &str) -> Outcome {
        self.run_in(&self.fleet.path(""), line)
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

    pub fn files(&self) -> Files {
        Files::of(&self.fleet)
    }

    pub fn shipped_tip(&self) -> String {
        self.fleet.read(".git/refs/heads/shipped").trim().into()
    }

    /// The `clusters/` of the shipped branch.
    pub fn shipped_files(&mut self) -> Files {
        self.files_at(&self.fleet.path(""), "shipped")
    }

    /// The `clusters/` of a commit of the repository in `directory`. One search for any line reads them all.
    pub fn files_at(&mut self, directory: &Path, commit: &str) -> Files {
        let found = self
            .run_in(directory, &format!("git grep -z --no-line-number --no-color -e ^ {commit} -- clusters"));
        assert_eq!(found.stderr, "");
        let mut files = Files::default();
        for line in String::from_utf8(found.stdout).unwrap().split_inclusive('\n') {
            let (file, line) = line[commit.len() + 1..].split_once('\0').unwrap();
            files.0.entry(file.into()).or_default().push_str(line);
        }
        files
    }

    /// Empty if there is no such file.
    pub fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.fleet.path(file)).unwrap_or_default()
    }

    pub fn write(&mut self, file: &str, text: &str) {
        self.log.push(format!("write {file}: {:?}", text.lines().last().unwrap_or_default()));
        self.fleet.write(file, text);
    }

    /// Gives another end to the line of `file` that begins with `start`, if there is one.
    pub fn set(&mut self, file: &str, start: &str, end: &str) {
        self.log.push(format!("set {} {end} in {file}", start.trim()));
        let text = self.text(file);
        if let Some(line) = text.lines().find(|line| line.starts_with(start)) {
            self.fleet.write(file, text.replace(&format!("{line}\n"), &format!("{start}{end}\n")));
        }
    }
}

/// After a failure, prints the log and keeps a copy of the repository.
impl Drop for Checkout {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let copy = format!("{}/model-{}", env!("CARGO_TARGET_TMPDIR"), self.name);
            self.fleet.run(&format!("rm -rf '{copy}' && cp -R . '{copy}'"));
            eprintln!("an episode has failed in {copy}, after:\n  {}", self.log.join("\n  "));
        }
    }
}
