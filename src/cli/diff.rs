//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};

use anstyle::Style;
use yaml::Encoding;

use super::listing::one_line;
use super::terminal::{BOLD, CYAN, GREEN, RED, some_of};
use diff::{FileDiff, Line, Tag};
use directory::FileChange;

/// How many of its changed keys are named for a file that is left out.
const MOST_KEYS: usize = 20;

/// A file whose diff would show a secret is left out whole, since a patch with other text in its
/// place would not apply, or would write that text.
pub fn write_file(out: &mut dyn Write, change: &FileChange, shows_secrets: bool) -> io::Result<()> {
    write_listed_file(out, change, shows_secrets, false)
}

/// Like [`write_file`], for a file that a `secretGenerator` may list.
pub fn write_listed_file(
    out: &mut dyn Write,
    change: &FileChange,
    shows_secrets: bool,
    is_all_secret: bool,
) -> io::Result<()> {
    let file: String = change.path.chars().map(escaped).collect();
    let (old, new) = match [&change.old, &change.new].map(|bytes| bytes.clone().map(text).transpose()) {
        [Ok(old), Ok(new)] => (old, new),
        [Err(error), _] | [_, Err(error)] => return writeln!(out, "\n# {file} is left out: {error}"),
    };
    let label = |side: &str| match &change.path {
        path if path.contains(|c: char| c.is_ascii_control() || c == '"' || c == '\\') => {
            format!("\"{side}/{}\"", path.chars().map(escaped).collect::<String>())
        }
        // `patch` ends a name at its first space, unless a tab follows.
        path if path.contains(' ') => format!("{side}/{path}\t"),
        path => format!("{side}/{path}"),
    };
    let [before, after] = [&old, &new].map(|text| text.as_deref().unwrap_or_default());
    let found = if shows_secrets {
        FileDiff::Lines(diff::lines(before, after))
    } else {
        diff::of_file(before, after, is_all_secret)
    };
    let lines = match found {
        FileDiff::Lines(lines) => lines,
        FileDiff::Withheld(keys) => {
            writeln!(
                out,
                "\n# {file} is left out, because it would show a secret; --show-secrets includes it"
            )?;
            let what = match (&old, &new) {
                (None, _) => "It is new, with",
                (_, None) => "It is removed, with",
                _ if keys.is_empty() => return writeln!(out, "# No key's value changes."),
                _ => "It changes",
            };
            return writeln!(out, "# {what} {}", one_line(&some_of(&keys, MOST_KEYS)));
        }
    };
    writeln!(out)?;
    let [old, new] =
        [("a", old), ("b", new)].map(|(side, text)| text.map_or("/dev/null".into(), |_| label(side)));
    writeln!(out, "{BOLD}--- {old}{BOLD:#}\n{BOLD}+++ {new}{BOLD:#}")?;
    write_lines(out, &lines)
}

/// A UTF-8 file's byte-order mark stays, since to `patch` it is a part of the first line.
fn text(bytes: Vec<u8>) -> yaml::Result<String> {
    let (text, encoding) = Encoding::decode(bytes)?;
    Ok(if encoding == Encoding::Utf8WithMark { format!("\u{feff}{text}") } else { text })
}

/// As Git writes it in a quoted name.
fn escaped(character: char) -> String {
    match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:03o}", u32::from(character)),
        _ => character.into(),
    }
}

pub fn write_lines(out: &mut dyn Write, lines: &[Line]) -> io::Result<()> {
    for line in lines {
        let style = match line.tag {
            Tag::Hunk => CYAN,
            Tag::Context => Style::new(),
            Tag::Removed => RED,
            Tag::Added => GREEN,
        };
        writeln!(out, "{style}{line}{style:#}")?;
    }
    Ok(())
}
