//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};

use anstyle::Style;
use anyhow::Result;
use yaml::Encoding;

use super::listing::one_line;
use super::terminal::{self, BOLD, CYAN, GREEN, RED, some_of};
use diff::{FileDiff, Line, Tag};
use directory::FileChange;

/// How many of its changed keys are named for a file that is left out.
const MOST_KEYS: usize = 20;

/// Prints a patch. `secret_files` are those that a `secretGenerator` lists.
pub fn print(changes: &[FileChange], shows_secrets: bool, secret_files: &[String]) -> Result<()> {
    let is_piped = terminal::is_piped();
    terminal::print_contents(|out| {
        changes.iter().try_for_each(|change| {
            write_file(out, change, shows_secrets, secret_files.contains(&change.path), is_piped)
        })
    })
}

/// A file whose diff would show a secret is left out whole, since a patch with other text in its
/// place would not apply, or would write that text.
fn write_file(
    out: &mut dyn Write,
    change: &FileChange,
    shows_secrets: bool,
    is_all_secret: bool,
    is_piped: bool,
) -> io::Result<()> {
    let file: String = change.path.chars().map(escaped).collect();
    let [old, new] = [&change.old, &change.new].map(|bytes| bytes.as_deref().map(text));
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
    let [old, new] =
        [("a", old), ("b", new)].map(|(side, text)| text.map_or("/dev/null".into(), |_| label(side)));
    if !is_piped {
        writeln!(out, "\n{BOLD}--- {old}{BOLD:#}\n{BOLD}+++ {new}{BOLD:#}")?;
        return write_lines(out, &lines);
    }
    writeln!(out, "\n--- {old}\n+++ {new}")?;
    let sides = [&change.old, &change.new].map(|bytes| bytes.as_deref().unwrap_or_default());
    if sides.iter().all(|bytes| str::from_utf8(bytes).is_ok()) {
        return lines.iter().try_for_each(|line| writeln!(out, "{line}"));
    }
    // Each byte stands for one character while the lines are compared, whatever the file's encoding is.
    let [before, after] = sides.map(|bytes| String::from_iter(bytes.iter().copied().map(char::from)));
    let patch: String = diff::lines(&before, &after).iter().map(|line| format!("{line}\n")).collect();
    out.write_all(&Vec::from_iter(patch.chars().map(|byte| byte as u8)))
}

/// A UTF-8 file's byte-order mark stays, since to `patch` it is a part of the first line.
fn text(bytes: &[u8]) -> String {
    match Encoding::decode(bytes.to_vec()) {
        Ok((text, Encoding::Utf8WithMark)) => format!("\u{feff}{text}"),
        Ok((text, _)) => text,
        Err(_) => String::from_utf8_lossy(bytes).into_owned(),
    }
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
