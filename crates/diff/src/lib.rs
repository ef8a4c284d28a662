//! The lines that differ between two texts, without the secrets that `sdk::secrets` finds in them.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod files;
mod hunks;
mod veil;

use std::fmt;

use similar::ChangeTag;

pub use self::files::{FileDiff, of_file};
pub use self::veil::{VeiledPair, without_secrets};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    /// The `@@` line that begins a hunk.
    Hunk,
    Context,
    Removed,
    Added,
}

#[derive(Clone, PartialEq)]
pub struct Line {
    pub tag: Tag,
    /// Without its line feed.
    pub text: String,
    pub lacks_line_feed: bool,
}

impl Line {
    pub fn new(tag: Tag, text: impl Into<String>) -> Self {
        Self { tag, text: text.into(), lacks_line_feed: false }
    }

    pub fn is_change(&self) -> bool {
        matches!(self.tag, Tag::Removed | Tag::Added)
    }
}

/// As a unified diff has it.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = match self.tag {
            Tag::Hunk => "",
            Tag::Context => " ",
            Tag::Removed => "-",
            Tag::Added => "+",
        };
        write!(f, "{sign}{}", self.text)?;
        if self.lacks_line_feed { f.write_str("\n\\ No newline at end of file") } else { Ok(()) }
    }
}

/// The hunks of a unified diff, one after another. It hides nothing.
pub fn lines(old: &str, new: &str) -> Vec<Line> {
    numbered_lines(old, new).into_iter().map(|(line, _)| line).collect()
}

/// Each line with its numbers, from 1, in the old text and in the new one.
fn numbered_lines(old: &str, new: &str) -> Vec<(Line, [Option<usize>; 2])> {
    // In a patch, a carriage return alone does not end a line.
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut lines = Vec::new();
    for hunk in hunks::hunks(&old_lines, &new_lines) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        lines.push((Line::new(Tag::Hunk, hunks::header(first, last)), [None; 2]));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old_lines, &new_lines)) {
            let tag = match change.tag() {
                ChangeTag::Equal => Tag::Context,
                ChangeTag::Delete => Tag::Removed,
                ChangeTag::Insert => Tag::Added,
            };
            let text: &str = change.value();
            let line = Line {
                tag,
                text: text.strip_suffix('\n').unwrap_or(text).into(),
                lacks_line_feed: !text.ends_with('\n'),
            };
            lines.push((line, [change.old_index(), change.new_index()].map(|index| Some(index? + 1))));
        }
    }
    lines
}
