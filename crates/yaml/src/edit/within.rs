//! Edits part of a long string, such as an embedded file, and leaves the rest as it is written.

use std::ops::Range;

use super::Editor;
use crate::tree::{Form, NodeId};
use crate::{Node, scalar, text};

const WHITE: [char; 4] = [' ', '\t', '\n', '\r'];

impl Editor<'_> {
    /// Says whether the scalar could be given the text `new` without being written anew.
    pub(super) fn edit_within(&mut self, id: NodeId, new: &str, in_flow: bool) -> bool {
        let (form, source) = (self.tree.form(id), self.tree.source(id));
        let has_layout = text::has_break(source) || (form == Form::DoubleQuoted && source.contains('\\'));
        if !has_layout || form.is_collection() || (form == Form::Plain && !scalar::can_be_plain(new, in_flow))
        {
            return false;
        }
        let Some(splices) = self.replace_words(id, new).or_else(|| self.replace_lines(id, new)) else {
            return false;
        };
        for (span, text) in splices {
            self.splice(span, text);
        }
        true
    }

    /// For a new text with the old one's white space: every style keeps its line breaks and escapes.
    fn replace_words(&self, id: NodeId, new: &str) -> Option<Vec<(Range<usize>, String)>> {
        let (form, old) = (self.tree.form(id), self.tree.scalar_text(id));
        if !old.matches(WHITE).eq(new.matches(WHITE)) {
            return None;
        }
        let places = self.places_of_letters(id)?;
        let (mut splices, mut first_letter) = (Vec::new(), 0);
        for (old, new) in old.split(WHITE).zip(new.split(WHITE)) {
            let length = old.chars().count();
            if old != new {
                let is_marker = new.starts_with("---") || new.starts_with("...");
                if old.is_empty() || new.is_empty() || is_marker || !new.chars().all(scalar::is_printable) {
                    return None;
                }
                let letters = places.get(first_letter..first_letter + length)?;
                let head = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
                let (old_rest, new_rest) = (after_letters(old, head), after_letters(new, head));
                let tail =
                    old_rest.chars().rev().zip(new_rest.chars().rev()).take_while(|(a, b)| a == b).count();
                let start = letters[..head].last().map_or(letters[0].start, |letter| letter.end);
                let end = letters[head..length - tail].last().map_or(start, |letter| letter.end);
                let middle: String = new_rest.chars().take(new_rest.chars().count() - tail).collect();
                splices.push((start..end, escaped(&middle, form)));
            }
            first_letter += length;
        }
        Some(splices)
    }

    /// Where each character of a scalar's text is written, white space aside.
    fn places_of_letters(&self, id: NodeId) -> Option<Vec<Range<usize>>> {
        let (form, span) = (self.tree.form(id), self.tree.span(id));
        let (mut at, end) = match form {
            Form::BlockScalar => (text::next_line(self.text, span.start), span.end),
            Form::Plain => (span.start, span.end),
            _ => (span.start + 1, span.end - 1),
        };
        let mut places = Vec::new();
        while at < end {
            let rest = &self.text[at..end];
            let letter = rest.chars().next()?;
            let (length, is_white) = match (form, letter) {
                (Form::SingleQuoted, '\'') => (2, false),
                (Form::DoubleQuoted, '\\') => escape_at(rest)?,
                _ => (letter.len_utf8(), WHITE.contains(&letter)),
            };
            places.extend((!is_white).then_some(at..at + length));
            at += length;
        }
        let letters = self.tree.scalar_text(id).chars().filter(|letter| !WHITE.contains(letter));
        (places.len() == letters.count()).then_some(places)
    }

    /// For a literal block scalar that keeps its first indentation and its ending.
    fn replace_lines(&self, id: NodeId, new: &str) -> Option<Vec<(Range<usize>, String)>> {
        let (span, old) = (self.tree.span(id), self.tree.scalar_text(id));
        let (old_body, new_body) = (old.trim_end_matches('\n'), new.trim_end_matches('\n'));
        let starts_plainly = |body: &str| !body.is_empty() && !body.starts_with(WHITE);
        let fits = Node::new(self.tree, id).is_literal_block()
            && starts_plainly(old_body)
            && starts_plainly(new_body)
            && old[old_body.len()..] == new[new_body.len()..]
            && new.chars().all(|letter| scalar::is_printable(letter) || "\t\n".contains(letter));
        let start = text::next_line(self.text, span.start);
        let indent = text::indentation(&self.text[start..]);
        if !fits || indent == 0 {
            return None;
        }
        let written: Vec<_> = text::lines(&self.text[start..span.end]).collect();
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            (old_body.split('\n').collect(), new_body.split('\n').collect());
        let head = old_lines.iter().zip(&new_lines).take_while(|(a, b)| a == b).count();
        let tail = old_lines[head..]
            .iter()
            .rev()
            .zip(new_lines[head..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let mut lines: Vec<String> = written.get(..head)?.iter().map(|&line| line.into()).collect();
        for line in &new_lines[head..new_lines.len() - tail] {
            lines.push(" ".repeat(if line.is_empty() { 0 } else { indent }) + line);
        }
        lines.extend(written.get(old_lines.len() - tail..old_lines.len())?.iter().map(|&line| line.into()));
        let last_line = (1..old_lines.len()).fold(start, |line, _| text::next_line(self.text, line));
        Some(vec![(start..text::line_end(self.text, last_line), lines.join(self.style.newline))])
    }
}

fn after_letters(word: &str, count: usize) -> &str {
    word.char_indices().nth(count).map_or("", |(at, _)| &word[at..])
}

/// The length of the escape that `text` begins with, and whether it stands for white space or nothing.
fn escape_at(text: &str) -> Option<(usize, bool)> {
    let digits = match text.as_bytes().get(1)? {
        b'x' => 2,
        b'u' => 4,
        b'U' => 8,
        other => return Some((2, b"ntr \t\r\n".contains(other))),
    };
    let letter = char::from_u32(u32::from_str_radix(text.get(2..2 + digits)?, 16).ok()?)?;
    Some((2 + digits, WHITE.contains(&letter)))
}

fn escaped(text: &str, form: Form) -> String {
    match form {
        Form::SingleQuoted => text.replace('\'', "''"),
        Form::DoubleQuoted => text.replace('\\', "\\\\").replace('"', "\\\""),
        _ => text.into(),
    }
}
