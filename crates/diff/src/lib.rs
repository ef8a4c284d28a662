//! The lines that differ between two texts, and which of them hold a Secret's values.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod hunks;
mod secrets;

use std::fmt;

use similar::ChangeTag;

use self::secrets::SecretLines;
pub use self::secrets::without_secrets;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    /// The `@@` line that begins a hunk.
    Hunk,
    Context,
    Removed,
    Added,
}

#[derive(Clone)]
pub struct Line {
    pub tag: Tag,
    /// Without its line feed.
    pub text: String,
    pub lacks_line_feed: bool,
    pub is_secret: bool,
}

impl Line {
    pub fn is_change(&self) -> bool {
        matches!(self.tag, Tag::Removed | Tag::Added)
    }

    pub fn masked(self) -> Self {
        if self.is_secret {
            Self { text: "  (a Secret's value; --show-secrets shows it)".into(), ..self }
        } else {
            self
        }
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

/// The hunks of a unified diff, one after another.
pub fn lines(old: &str, new: &str) -> Vec<Line> {
    // In a patch, a carriage return alone does not end a line.
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let [old_secrets, new_secrets] = [old, new].map(SecretLines::of);
    let mut lines = Vec::new();
    for hunk in hunks::hunks(&old_lines, &new_lines) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let text = hunks::header(first, last);
        lines.push(Line { tag: Tag::Hunk, text, lacks_line_feed: false, is_secret: false });
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old_lines, &new_lines)) {
            let is_among_secrets = change.old_index().is_some_and(|index| old_secrets.contains(index + 1))
                || change.new_index().is_some_and(|index| new_secrets.contains(index + 1));
            let tag = match change.tag() {
                ChangeTag::Equal => Tag::Context,
                ChangeTag::Delete => Tag::Removed,
                ChangeTag::Insert => Tag::Added,
            };
            let text: &str = change.value();
            lines.push(Line {
                tag,
                text: text.strip_suffix('\n').unwrap_or(text).into(),
                lacks_line_feed: !text.ends_with('\n'),
                is_secret: is_among_secrets && !is_heading(text),
            });
        }
    }
    lines
}

/// Whether a line among a Secret's values is sure to hold none.
fn is_heading(line: &str) -> bool {
    matches!(line.trim(), "data:" | "stringData:" | "---" | "")
}
