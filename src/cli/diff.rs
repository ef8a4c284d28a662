//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use similar::{ChangeTag, TextDiff};
use yaml::Encoding;

use super::terminal::{BOLD, CYAN, GREEN, RED};
use crate::directory::FileChange;

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn write_file(out: &mut dyn Write, change: &FileChange) -> io::Result<()> {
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
    write_labelled(out, label, old.as_deref(), new.as_deref())
}

/// As Git writes it in a quoted name.
fn escaped(character: char) -> String {
    match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.into(),
    }
}

/// `None` stands for a thing that does not exist.
pub fn write(out: &mut dyn Write, name: &str, old: Option<&str>, new: Option<&str>) -> io::Result<()> {
    write_labelled(out, |side| format!("{side}/{name}"), old, new)
}

fn write_labelled(
    out: &mut dyn Write,
    label: impl Fn(&str) -> String,
    old: Option<&str>,
    new: Option<&str>,
) -> io::Result<()> {
    let label = |side, text: Option<&str>| text.map_or("/dev/null".into(), |_| label(side));
    writeln!(out, "\n{BOLD}--- {}{BOLD:#}\n{BOLD}+++ {}{BOLD:#}", label("a", old), label("b", new))?;
    // In a patch, a carriage return alone does not end a line.
    let [old, new] =
        [old, new].map(|text| text.unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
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
            if !line.value().ends_with('\n') {
                writeln!(out, "\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}
