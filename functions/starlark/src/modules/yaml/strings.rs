//! How go-yaml 2 quotes and folds a string.

use std::sync::LazyLock;

use regex::Regex;
use yaml::Scalar;

use super::Text;

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

static SEXAGESIMAL_OR_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let sexagesimal = r"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?";
    let time = r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(\.[0-9]+)?";
    let date =
        format!(r"[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}([Tt]{time}(Z|[-+][0-9]{{2}}:[0-9]{{2}})| {time})?");
    Regex::new(&format!("^({sexagesimal}|{date})$")).expect("the pattern is valid")
});

impl Text {
    pub(super) fn string(&mut self, string: &str, indent: usize, may_fold: bool) {
        let fold_at = may_fold.then_some(indent);
        if !string.chars().all(is_printable) {
            self.double_quoted(string, fold_at);
        } else if string.contains('\n') {
            match string.ends_with(' ') || string.contains(" \n") {
                true => self.double_quoted(string, fold_at),
                false => self.literal(string, indent),
            }
        } else if !matches!(Scalar::of_plain(string), Scalar::String(_))
            || SEXAGESIMAL_OR_DATE.is_match(string)
        {
            self.double_quoted(string, fold_at);
        } else if can_be_plain(string) {
            self.folded(string, fold_at);
        } else {
            self.push('\'');
            self.folded(&string.replace('\'', "''"), fold_at);
            self.push('\'');
        }
    }

    /// Whether the space at `offset` becomes a line break.
    fn breaks_at(&self, string: &str, offset: usize) -> bool {
        self.column > WIDTH && offset > 0 && offset + 1 < string.len() && !string[..offset].ends_with(' ')
    }

    fn folded(&mut self, string: &str, fold_at: Option<usize>) {
        for (offset, character) in string.char_indices() {
            match (character, fold_at) {
                (' ', Some(indent))
                    if self.breaks_at(string, offset) && !string[offset + 1..].starts_with(' ') =>
                {
                    self.new_line(indent);
                }
                _ => self.push(character),
            }
        }
    }

    fn double_quoted(&mut self, string: &str, fold_at: Option<usize>) {
        self.push('"');
        for (offset, character) in string.char_indices() {
            match (character, fold_at) {
                (' ', Some(indent)) if self.breaks_at(string, offset) => {
                    self.new_line(indent);
                    if string[offset + 1..].starts_with(' ') {
                        self.push('\\');
                    }
                }
                _ if let Some(escape) = escape_of(character) => self.push_str(&escape),
                _ => self.push(character),
            }
        }
        self.push('"');
    }

    fn literal(&mut self, string: &str, indent: usize) {
        self.push_str(if string.starts_with([' ', '\n']) { "|2" } else { "|" });
        if !string.ends_with('\n') {
            self.push('-');
        } else if string == "\n" || string.ends_with("\n\n") {
            self.push('+');
        }
        self.push('\n');
        for line in string.split_inclusive('\n') {
            if line != "\n" {
                self.new_line(indent);
            }
            self.push_str(line);
        }
    }
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn can_be_plain(string: &str) -> bool {
    let starts_badly = string.starts_with(|first| "#,[]{}&*!|>'\"%@` ".contains(first))
        || ["---", "...", "- ", "? "].iter().any(|start| string.starts_with(start))
        || matches!(string, "-" | "?");
    !starts_badly && !string.ends_with([' ', ':']) && !string.contains(": ") && !string.contains(" #")
}

fn escape_of(character: char) -> Option<String> {
    const LETTERS: [(char, char); 14] = [
        ('\0', '0'),
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\t', 't'),
        ('\n', 'n'),
        ('\x0b', 'v'),
        ('\x0c', 'f'),
        ('\r', 'r'),
        ('\x1b', 'e'),
        ('"', '"'),
        ('\\', '\\'),
        ('\u{85}', 'N'),
        ('\u{2028}', 'L'),
        ('\u{2029}', 'P'),
    ];
    if let Some((_, letter)) = LETTERS.iter().find(|(escaped, _)| *escaped == character) {
        return Some(format!("\\{letter}"));
    }
    match u32::from(character) {
        _ if is_printable(character) => None,
        code @ ..=0xff => Some(format!("\\x{code:02X}")),
        code @ ..=0xffff => Some(format!("\\u{code:04X}")),
        code => Some(format!("\\U{code:08X}")),
    }
}
