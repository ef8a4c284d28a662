//! Only what is committed at the tip of the source branch may ship.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use fleet::Fleet;
use foldhash::HashSet;
use git::Git;
use sdk::{GROUP, Resource, path};

use crate::branch::Branch;
use crate::commit::{Commit, short};

/// What Git says of the working tree. Asking can overlap with reading the fleet.
pub struct SourceCheck {
    head: Option<Commit>,
    /// Both with paths from the directory, and with a zero byte after each entry.
    changed: Vec<u8>,
    tracked: Vec<u8>,
}

impl SourceCheck {
    pub fn of(directory: &Path) -> Result<Self> {
        let git = Git::at(directory);
        // Without the first option, Git would refresh its index.
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--",
            ".",
        ];
        Ok(Self {
            changed: git.run(&status)?,
            tracked: git.run(&["ls-files", "-v", "-z", "--recurse-submodules"])?,
            head: git.resolve("HEAD")?.map(|head| Commit::read(&git, &head)).transpose()?,
        })
    }

    /// Gives the source commit. `has_remote_tip` says whether a remote will be asked about the source branch too.
    pub(crate) fn verify(
        self,
        fleet: &Fleet,
        resources: &[Resource],
        branch: &Branch,
        has_remote_tip: bool,
    ) -> Result<Commit> {
        self.verify_files(fleet, resources, branch)?;
        let (from, refs) = (&branch.from, branch.refs(&branch.from)?);
        let Some(head) = self.head else { bail!("nothing is committed yet; commit the fleet on {from}") };
        let is_tip = match (&refs.local, &refs.remote) {
            (Some(local), _) if *local == head.id => true,
            // A CI job checks the remote's tip out without a branch, or beside a stale one.
            (Some(local), Some(remote)) => *remote == head.id && branch.git.is_ancestor(local, remote)?,
            (None, Some(remote)) => *remote == head.id,
            (Some(_), None) => false,
            (None, None) => has_remote_tip,
        };
        ensure!(
            is_tip,
            "only the tip of {from} is shipped, and HEAD, {}, is not that; merge this into {from}, and ship it there",
            head.short()
        );
        Ok(head)
    }

    fn verify_files(&self, fleet: &Fleet, resources: &[Resource], branch: &Branch) -> Result<()> {
        let (own, scratch) = (branch.own(""), branch.own(".kweave"));
        let changed = String::from_utf8_lossy(&self.changed);
        // Each entry is two letters, a space, and a path from the top of the repository.
        let changed = changed.split_terminator('\0').filter_map(|entry| entry.get(3..));
        let mut faulty: Vec<_> = changed
            .filter(|file| path::below(&own, file).is_some() && path::below(&scratch, file).is_none())
            .collect();

        // Git says nothing of a file that it ignores, or has been told to assume unchanged.
        let tracked = String::from_utf8_lossy(&self.tracked);
        let tracked: HashSet<_> =
            tracked.split_terminator('\0').filter_map(|entry| entry.strip_prefix("H ")).collect();
        let counts = |resource: &&Resource| {
            path::below(fleet.root(), resource.file())
                .is_some_and(|own| worktree::unread::is_of_fleet(own) || resource.identity().group() == GROUP)
        };
        if faulty.is_empty() {
            faulty.extend(
                resources.iter().filter(counts).map(Resource::file).filter(|file| !tracked.contains(file)),
            );
            faulty.dedup();
        }
        let Some(first) = faulty.first() else { return Ok(()) };
        let others =
            if faulty.len() > 1 { format!(" and {} more files are", faulty.len() - 1) } else { " is".into() };
        bail!(
            "only what is committed is shipped, and {first}{others} changed, untracked or hidden from Git; commit that, or take it away"
        )
    }
}

/// Refuses to ship a commit that is older than the one that was shipped last.
pub fn check_forward(head: &Commit, last: &Commit, branch: &Branch) -> Result<()> {
    let Some(shipped) = last.source.as_deref().filter(|shipped| *shipped != head.id) else { return Ok(()) };
    ensure!(
        !branch.git.is_ancestor(&head.id, shipped)?,
        "{} has shipped {}, which is newer than {}; update {}. To go back, revert the change or use `kweave rollback`",
        branch.name,
        short(shipped),
        head.short(),
        branch.from
    );
    Ok(())
}
