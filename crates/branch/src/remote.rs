//! Fetches and pushes the shipped branch with the user's own Git, so that their credentials and hooks hold.

use anyhow::{Context, Result, ensure};

use crate::branch::Branch;
use crate::commit::{Commit, short};

/// How many commits a shallow clone fetches. Older ones are fetched when a rollback needs them.
const SHALLOW_DEPTH: &str = "--depth=10";
/// Git takes this for no limit.
const WHOLE_DEPTH: &str = "--depth=2147483647";

pub struct Remote<'a> {
    pub name: &'a str,
    pub branch: &'a Branch,
}

/// A remote's two branches at one moment.
pub struct Tips {
    pub source: Option<String>,
    pub shipped: Option<String>,
}

impl Remote<'_> {
    /// Also fetches the shipped one.
    pub fn tips(&self) -> Result<Tips> {
        ensure!(!self.name.starts_with('-'), "{:?} cannot name a remote", self.name);
        let (git, [source, shipped]) = (
            &self.branch.git,
            [&self.branch.from, &self.branch.name].map(|name| format!("refs/heads/{name}")),
        );
        let listed = git.lines(&["ls-remote", self.name, &source, &shipped])?;
        let find = |wanted: &str| {
            listed.iter().find_map(|line| line.strip_suffix(wanted)?.strip_suffix('\t')).map(String::from)
        };
        let tips = Tips { source: find(&source), shipped: find(&shipped) };
        let has = |id: &str| git.resolve(&format!("{id}^{{commit}}")).map(|found| found.is_some());
        if let Some(id) = &tips.shipped
            && !has(id)?
        {
            self.fetch(SHALLOW_DEPTH)?;
            ensure!(
                has(id)?,
                "{} has moved on {} meanwhile; run the command again",
                self.branch.name,
                self.name
            );
        }
        Ok(tips)
    }

    /// In a shallow clone, fetches all of the shipped branch.
    pub fn deepen(&self) -> Result<()> {
        if self.branch.is_shallow { self.fetch(WHOLE_DEPTH) } else { Ok(()) }
    }

    fn fetch(&self, depth: &str) -> Result<()> {
        let shipped = format!("refs/heads/{}", self.branch.name);
        let mut arguments =
            vec!["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        arguments.extend(self.branch.is_shallow.then_some(depth));
        Ok(self.branch.git.run(&[&arguments[..], &[self.name, &shipped]].concat()).map(drop)?)
    }

    pub fn check_source(&self, tips: &Tips, head: &Commit) -> Result<()> {
        let (from, remote) = (&self.branch.from, self.name);
        let Some(theirs) = tips.source.as_deref().filter(|theirs| *theirs != head.id) else { return Ok(()) };
        ensure!(
            !self.branch.git.is_ancestor(theirs, &head.id)?,
            "{} is not on {from} of {remote} yet; push it first",
            head.short()
        );
        anyhow::bail!(
            "{from} has moved on to {} on {remote}, so {} is not shipped; ship the newer commit",
            short(theirs),
            head.short()
        )
    }

    /// Git refuses unless the remote's branch moves forward.
    pub fn push(&self, commit: &Commit) -> Result<()> {
        let refspec = format!("{}:refs/heads/{}", commit.id, self.branch.name);
        let pushed = self.branch.git.run(&[
            "push",
            "--quiet",
            "--no-follow-tags",
            "--no-recurse-submodules",
            self.name,
            &refspec,
        ]);
        pushed.map(drop).with_context(|| {
            format!(
                "{} did not take the push, perhaps because another run was first; run the command again",
                self.name
            )
        })
    }
}
