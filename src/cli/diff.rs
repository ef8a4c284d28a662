//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, DiffOp, TextDiff};
use yaml::Encoding;

use super::secrets::SecretLines;
use super::terminal::{BOLD, CYAN, GREEN, RED};
use crate::directory::FileChange;

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

const CONTEXT_LINES: usize = 3;

/// A file whose diff would show a Secret's values is left out whole, since a patch with other
/// text in their place would not apply, or would write that text.
pub fn write_file(out: &mut dyn Write, change: &FileChange, shows_secrets: bool) -> io::Result<()> {
    let text = |bytes: &Vec<u8>| {
        String::from_utf8(bytes.clone())
            .or_else(|_| Encoding::decode(bytes.clone()).map(|(text, _)| text))
            .unwrap_or_default()
    };
    let (old, new) = (change.old.as_ref().map(text), change.new.as_ref().map(text));
    let label = |side: &str| match &change.path {
        path if path.contains(|c: char| c.is_ascii_control() || c == '"' || c == '\\') => {
            format!("\"{side}/{}\"", path.chars().map(escaped).collect::<String>())
        }
        // `patch` ends a name at its first space, unless a tab follows.
        path if path.contains(' ') => format!("{side}/{path}\t"),
        path => format!("{side}/{path}"),
    };
    let diff = Diff::of(old.as_deref(), new.as_deref());
    if !shows_secrets && diff.shows_secret() {
        let file: String = change.path.chars().map(escaped).collect();
        return writeln!(
            out,
            "\n# {file} is left out, because it would show a Secret's values; --show-secrets includes it"
        );
    }
    diff.write(out, label, false)
}

/// As Git writes it in a quoted name.
fn escaped(character: char) -> String {
    match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.into(),
    }
}

/// For reading only: the lines of a Secret's values are masked. `None` stands for a thing that
/// does not exist.
pub fn write(
    out: &mut dyn Write,
    name: &str,
    old: Option<&str>,
    new: Option<&str>,
    shows_secrets: bool,
) -> io::Result<()> {
    Diff::of(old, new).write(out, |side| format!("{side}/{name}"), !shows_secrets)
}

struct Side<'a> {
    exists: bool,
    lines: Vec<&'a str>,
    secrets: SecretLines,
}

struct Diff<'a> {
    old: Side<'a>,
    new: Side<'a>,
    hunks: Vec<Vec<DiffOp>>,
}

struct Line<'a> {
    tag: ChangeTag,
    text: &'a str,
    is_secret: bool,
}

impl<'a> Diff<'a> {
    fn of(old: Option<&'a str>, new: Option<&'a str>) -> Self {
        let [old, new] = [old, new].map(|text| Side {
            exists: text.is_some(),
            // In a patch, a carriage return alone does not end a line.
            lines: text.unwrap_or_default().split_inclusive('\n').collect(),
            secrets: SecretLines::of(text.unwrap_or_default()),
        });
        let hunks = TextDiff::configure()
            .timeout(PATIENCE)
            .diff_slices(&old.lines, &new.lines)
            .grouped_ops(CONTEXT_LINES);
        Self { old, new, hunks }
    }

    fn lines(&self, hunk: &[DiffOp]) -> Vec<Line<'a>> {
        let is_secret =
            |side: &Side, index: Option<usize>| index.is_some_and(|index| side.secrets.contains(index + 1));
        let mut lines = Vec::new();
        for change in hunk.iter().flat_map(|op| op.iter_changes(&self.old.lines, &self.new.lines)) {
            let is_secret =
                is_secret(&self.old, change.old_index()) || is_secret(&self.new, change.new_index());
            lines.push(Line { tag: change.tag(), text: change.value(), is_secret });
        }
        lines
    }

    fn shows_secret(&self) -> bool {
        self.hunks
            .iter()
            .flat_map(|hunk| self.lines(hunk))
            .any(|line| line.is_secret && !is_heading(line.text))
    }

    fn write(
        &self,
        out: &mut dyn Write,
        label: impl Fn(&str) -> String,
        hides_secrets: bool,
    ) -> io::Result<()> {
        let label = |name, side: &Side| if side.exists { label(name) } else { "/dev/null".into() };
        writeln!(
            out,
            "\n{BOLD}--- {}{BOLD:#}\n{BOLD}+++ {}{BOLD:#}",
            label("a", &self.old),
            label("b", &self.new)
        )?;
        for hunk in self.hunks.iter().filter(|hunk| !hunk.is_empty()) {
            writeln!(out, "{CYAN}{}{CYAN:#}", UnifiedHunkHeader::new(hunk))?;
            for Line { tag, text, is_secret } in self.lines(hunk) {
                let style = match tag {
                    ChangeTag::Delete => RED,
                    ChangeTag::Insert => GREEN,
                    ChangeTag::Equal => Style::new(),
                };
                if hides_secrets && is_secret && !is_heading(text) {
                    writeln!(out, "{style}{tag}  (a Secret's value; --show-secrets shows it){style:#}")?;
                    continue;
                }
                writeln!(out, "{style}{tag}{}{style:#}", text.strip_suffix('\n').unwrap_or(text))?;
                if !text.ends_with('\n') {
                    writeln!(out, "\\ No newline at end of file")?;
                }
            }
        }
        Ok(())
    }
}

/// Whether a line among a Secret's values is sure to hold none.
fn is_heading(line: &str) -> bool {
    matches!(line.trim(), "data:" | "stringData:" | "---" | "")
}
