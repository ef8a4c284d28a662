//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use similar::{ChangeTag, TextDiff};

use super::terminal::{BOLD, CYAN, GREEN, RED};
use crate::render::FileChange;
use crate::yaml::Encoding;

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn write_file(out: &mut dyn Write, change: &FileChange) -> io::Result<()> {
    let text = |bytes: &Vec<u8>| {
        String::from_utf8(bytes.clone())
            .or_else(|_| Encoding::decode(bytes.clone()).map(|(text, _)| text))
            .unwrap_or_default()
    };
    write(
        out,
        &change.path,
        change.old.as_ref().map(text).as_deref(),
        change.new.as_ref().map(text).as_deref(),
    )
}

/// `None` stands for a thing that does not exist.
pub fn write(out: &mut dyn Write, name: &str, old: Option<&str>, new: Option<&str>) -> io::Result<()> {
    let label =
        |side: &str, text: Option<&str>| text.map_or("/dev/null".into(), |_| format!("{side}/{name}"));
    writeln!(out, "\n{BOLD}--- {}{BOLD:#}\n{BOLD}+++ {}{BOLD:#}", label("a", old), label("b", new))?;
    let diff =
        TextDiff::configure().timeout(PATIENCE).diff_lines(old.unwrap_or_default(), new.unwrap_or_default());
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(out, "{CYAN}{}{CYAN:#}", hunk.header())?;
        for line in hunk.iter_changes() {
            let style = match line.tag() {
                ChangeTag::Delete => RED,
                ChangeTag::Insert => GREEN,
                ChangeTag::Equal => Style::new(),
            };
            writeln!(
                out,
                "{style}{}{}{style:#}",
                line.tag(),
                line.value().strip_suffix('\n').unwrap_or(line.value())
            )?;
            if line.missing_newline() {
                writeln!(out, "\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}
