//! Finds a fleet's shipped branch in the repository, and moves it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use git::{Git, Objects};
use nephio::Ship;
use sdk::path;

use crate::commit::Commit;

pub struct Branch {
    /// Runs in the directory that the fleet's resources have their paths from.
    pub(crate) git: Git,
    pub(crate) objects: Objects,
    pub name: String,
    /// The source branch.
    pub from: String,
    /// That directory, from the top of the repository.
    prefix: String,
    /// The fleet's own directory, from that one.
    pub(crate) root: String,
    pub is_shallow: bool,
}

/// Where this clone has a branch.
#[derive(Default)]
pub struct Refs {
    pub local: Option<String>,
    /// As it was last fetched, preferably from `origin`.
    pub remote: Option<String>,
}

impl Branch {
    /// `root` is the fleet's directory, from `directory`.
    pub fn open(directory: &Path, root: &str, ship: &Ship) -> Result<Self> {
        let (git, Ship { branch, from }) = (Git::at(directory), ship.clone());
        let answer = match git.lines(&["rev-parse", "--is-shallow-repository", "--show-prefix"]) {
            Err(_) if !git.is_repository()? => {
                bail!(
                    "the fleet's output is kept on the branch {branch}, so this needs `git`, and the fleet's Git repository"
                )
            }
            answer => answer?,
        };
        ensure!(
            branch != from,
            "the fleet would be shipped from and to {branch}; give the shipped branch another name"
        );
        for name in [&branch, &from] {
            // A plain name is spared a call of Git.
            let is_plain =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) && name != "HEAD";
            let is_valid = || {
                git.lines(&["check-ref-format", "--branch", name]).is_ok_and(|valid| valid == [name.as_str()])
            };
            ensure!(is_plain || (!name.starts_with('-') && is_valid()), "{name:?} cannot name a branch");
        }
        Ok(Self {
            objects: Objects::new(&git),
            prefix: answer.get(1).map(|prefix| path::clean(prefix)).unwrap_or_default(),
            is_shallow: answer.first().is_some_and(|word| word == "true"),
            root: root.into(),
            name: branch,
            from,
            git,
        })
    }

    /// The path on the branch of a file that has this path among the fleet's resources.
    pub(crate) fn path_of(&self, file: &str) -> String {
        path::join(&self.prefix, file)
    }

    /// The path on the branch of a file in the fleet's own directory.
    pub(crate) fn own(&self, file: &str) -> String {
        self.path_of(&path::join(&self.root, file))
    }

    pub(crate) fn refs(&self, name: &str) -> Result<Refs> {
        let (local, remote) = (format!("refs/heads/{name}"), format!("refs/remotes/*/{name}"));
        let mut refs = Refs::default();
        for line in self.git.lines(&["for-each-ref", "--format=%(objectname) %(refname)", &local, &remote])? {
            let Some((id, found)) = line.split_once(' ') else { continue };
            if found == local {
                refs.local = Some(id.into());
            } else if found == format!("refs/remotes/origin/{name}")
                || (refs.remote.is_none() && found.starts_with("refs/remotes/"))
            {
                refs.remote = Some(id.into());
            }
        }
        Ok(refs)
    }

    /// The newest state that this clone knows. Clusters follow the remote's branch, so the local one
    /// counts only while it is ahead of that.
    pub fn tip(&self) -> Result<Commit> {
        self.newest(&self.refs(&self.name)?)
    }

    pub(crate) fn newest(&self, refs: &Refs) -> Result<Commit> {
        let id = match (&refs.local, &refs.remote) {
            (Some(local), Some(remote)) => {
                if self.git.is_ancestor(remote, local)? {
                    local
                } else {
                    remote
                }
            }
            (local, remote) => local.as_ref().or(remote.as_ref()).with_context(|| self.missing())?,
        };
        Commit::read(&self.git, id)
    }

    fn missing(&self) -> String {
        let name = &self.name;
        format!(
            "the fleet's output is kept on the branch {name}, and this clone does not have it; fetch it with \
             `git fetch origin {name}:{name}`. Only if it has never existed, start it with `kweave ship --init`"
        )
    }

    /// Moves the local branch, unless it is no longer at `expected`.
    pub(crate) fn move_local(&self, to: &Commit, expected: Option<&str>) -> Result<()> {
        if expected == Some(&to.id) {
            return Ok(());
        }
        let name = format!("refs/heads/{}", self.name);
        let moved = self.git.run(&[
            "update-ref",
            "--create-reflog",
            "-m",
            "kweave ship",
            &name,
            &to.id,
            expected.unwrap_or_default(),
        ]);
        moved.map(drop).with_context(|| {
            format!("the branch {} was not moved, perhaps because another run was first", self.name)
        })
    }
}
