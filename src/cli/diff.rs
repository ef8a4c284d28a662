//! Unified diffs, which `git apply` and `patch` accept.

use std::io::{self, Write};

use anstyle::Style;
use yaml::Encoding;

use super::terminal::{BOLD, CYAN, GREEN, RED};
use diff::{Line, Tag};
use directory::FileChange;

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
    let lines = diff::lines(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
    if !shows_secrets && lines.iter().any(|line| line.is_secret) {
        let file: String = change.path.chars().map(escaped).collect();
        return writeln!(
            out,
            "\n# {file} is left out, because it would show a Secret's values; --show-secrets includes it"
        );
    }
    writeln!(out)?;
    let [old, new] =
        [("a", old), ("b", new)].map(|(side, text)| text.map_or("/dev/null".into(), |_| label(side)));
    writeln!(out, "{BOLD}--- {old}{BOLD:#}\n{BOLD}+++ {new}{BOLD:#}")?;
    write_lines(out, &lines)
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
