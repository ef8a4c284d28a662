//! The commits of a shipped branch. Two trailers say where one came from, and that kweave made it.

use anyhow::{Context, Result};
use git::Git;

const SOURCE_TRAILER: &str = "Kweave-Source: ";
/// Names the commit's own tree. A commit that someone has amended or picked has another.
const TREE_TRAILER: &str = "Kweave-Tree: ";
/// Begins the message of the commit that starts a fleet on the branch.
pub const FIRST_SUBJECT: &str = "Start shipping the fleet";
/// For `git log`. The fields are those of [`Commit::parse`].
pub const FORMAT: &str = "--format=%H%n%T%n%P%n%cI%n%an%n%B";
/// Keeps the user's settings out of what `git log` prints.
pub const PLAIN_LOG: [&str; 6] =
    ["log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "--first-parent"];

#[derive(Clone)]
pub struct Commit {
    pub id: String,
    pub tree: String,
    /// `None` for the first commit, and for the oldest one of a shallow clone.
    pub parent: Option<String>,
    /// In RFC 3339.
    pub time: String,
    pub author: String,
    pub subject: String,
    /// The commit of the source branch that it shipped.
    pub source: Option<String>,
    pub is_kweaves: bool,
}

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let mut field = || lines.next().map(String::from);
        let (id, tree, parents, time, author) = (field()?, field()?, field()?, field()?, field()?);
        let trailer = |name| text.lines().rev().find_map(|line| line.strip_prefix(name));
        Some(Self {
            subject: field().unwrap_or_default(),
            source: trailer(SOURCE_TRAILER).filter(|id| is_id(id)).map(Into::into),
            is_kweaves: trailer(TREE_TRAILER) == Some(&tree) && !parents.contains(' '),
            parent: parents.split_whitespace().next().map(Into::into),
            id,
            tree,
            time,
            author,
        })
    }

    pub fn read(git: &Git, id: &str) -> Result<Self> {
        Self::list(git, &["-1", id])?.pop().with_context(|| format!("Git cannot read the commit {id}"))
    }

    /// What `git log` gives for these arguments, newest first.
    pub fn list(git: &Git, arguments: &[&str]) -> Result<Vec<Self>> {
        let printed = git.run(&[&PLAIN_LOG[..], &["-z", FORMAT], arguments, &["--"]].concat())?;
        Ok(String::from_utf8_lossy(&printed).split_terminator('\0').filter_map(Self::parse).collect())
    }

    /// Makes a commit with the user's own identity, and signs it if Git is set to sign. No branch moves.
    pub fn create(
        git: &Git,
        tree: &str,
        parent: Option<&str>,
        message: &str,
        source: Option<&str>,
    ) -> Result<Self> {
        let source = source.map(|source| format!("{SOURCE_TRAILER}{source}\n")).unwrap_or_default();
        let message = format!("{}\n\n{source}{TREE_TRAILER}{tree}\n", message.trim_end());
        let mut arguments = vec!["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree];
        arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        // Unlike `git commit`, this command does not look at the setting itself.
        if git.lines(&["config", "--type=bool", "--default=false", "commit.gpgSign"])? == ["true"] {
            arguments.push("-S");
        }
        let id = git.run_with_input(&arguments, message.as_bytes())?;
        Self::read(git, String::from_utf8_lossy(&id).trim())
    }

    pub fn short(&self) -> &str {
        short(&self.id)
    }
}

/// Whether this is the whole ID of an object, and so neither a name nor an option.
pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn short(id: &str) -> &str {
    id.get(..12).unwrap_or(id)
}
