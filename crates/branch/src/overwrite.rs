//! Commits that someone else has put on the shipped branch.

use anyhow::{Result, bail};
use git::{Content, Entry, Import};
use nephio::Area;
use nephio::annotations::{DEPLOYMENT, SYNC};
use sdk::path;

use crate::branch::Branch;
use crate::commit::Commit;
use crate::format;

/// How many commits are searched for one of kweave's, and how many commits and files a refusal names.
const MOST_SEARCHED: &str = "--max-count=1000";
const MOST_LISTED: usize = 5;

/// The commits above kweave's last one.
pub struct Foreign {
    /// Newest first.
    commits: Vec<Commit>,
    /// `None` if this clone has none.
    last_own: Option<Commit>,
}

/// A file before and after those commits.
struct Edit {
    path: String,
    sides: [Option<Entry>; 2],
}

impl Foreign {
    pub fn above(tip: &Commit, branch: &Branch) -> Result<Option<Self>> {
        if tip.is_kweaves {
            return Ok(None);
        }
        let mut commits = Commit::list(&branch.git, &[MOST_SEARCHED, &tip.id])?;
        let own = commits.iter().position(|commit| commit.is_kweaves).map(|place| commits.split_off(place));
        Ok(Some(Self { commits, last_own: own.and_then(|own| own.into_iter().next()) }))
    }

    pub fn last_own(&self) -> Option<&Commit> {
        self.last_own.as_ref()
    }

    pub fn refuse<T>(&self, tip: &Commit, branch: &Branch) -> Result<T> {
        let commits = self
            .commits
            .iter()
            .take(MOST_LISTED)
            .map(|commit| format!("{} by {} ({})", commit.short(), commit.author, commit.subject));
        let files: Vec<_> =
            self.edits(tip, branch)?.into_iter().take(MOST_LISTED).map(|edit| edit.path).collect();
        let files =
            if files.is_empty() { String::new() } else { format!(" That changed {}.", files.join(", ")) };
        bail!(
            "the branch {} has what kweave did not commit: {}.{files} Put what should stay into overrides/ on {}, and then \
             run `kweave ship --overwrite`",
            branch.name,
            Vec::from_iter(commits).join("; "),
            branch.from
        )
    }

    fn edits(&self, tip: &Commit, branch: &Branch) -> Result<Vec<Edit>> {
        let Some(own) = &self.last_own else { return Ok(Vec::new()) };
        let printed = branch.git.run(&[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--no-relative",
            &own.tree,
            &tip.tree,
        ])?;
        let printed = String::from_utf8_lossy(&printed);
        let fields: Vec<_> = printed.split_terminator('\0').collect();
        let edit =
            |[head, file]: &[&str; 2]| Some(Edit { path: (*file).into(), sides: git::sides_of_raw(head)? });
        Ok(fields.as_chunks().0.iter().filter_map(edit).collect())
    }

    /// The tip with kweave's own files put back, as a commit that is on no branch. Files that kweave does not write stay.
    pub fn undone(&self, tip: &Commit, branch: &Branch) -> Result<Commit> {
        let mut undoing = Vec::new();
        for edit in self.edits(tip, branch)? {
            if is_kweaves(&edit, branch)? {
                let [before, _] = edit.sides;
                undoing.push((edit.path, before.map_or(Content::Nothing, Content::Existing)));
            }
        }
        Ok(Commit { tree: Import::new(&branch.git).tree(Some(&tip.tree), &undoing)?, ..tip.clone() })
    }
}

/// Other fleets on the branch count too, since the next commit will pass for kweave's with them as well.
fn is_kweaves(edit: &Edit, branch: &Branch) -> Result<bool> {
    let directories = || edit.path.split('/');
    let is_in = |directory| directories().any(|name| name == directory);
    if !is_in(Area::Clusters.directory()) && (is_in(format::DIRECTORY) || !is_in(fleet::sync::DIRECTORY)) {
        return Ok(is_in(format::DIRECTORY));
    }
    let ids: Vec<_> = edit
        .sides
        .iter()
        .flatten()
        .filter(|entry| entry.is_regular_file())
        .map(|entry| entry.id.as_str())
        .collect();
    let contents = branch.objects.read(&ids)?;
    let mentions = |bytes: &[u8], word: &str| bytes.windows(word.len()).any(|found| found == word.as_bytes());
    // A file that SOPS encrypted cannot name its owner.
    let was_encrypted =
        edit.sides[0].is_some() && contents.first().is_some_and(|bytes| mentions(bytes, "ENC["));
    let is_placeholder = path::file_name(&edit.path) == worktree::placeholders::FILE;
    Ok(was_encrypted
        || is_placeholder
        || contents.iter().any(|bytes| mentions(bytes, DEPLOYMENT) || mentions(bytes, SYNC)))
}
