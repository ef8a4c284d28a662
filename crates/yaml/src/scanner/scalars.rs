//! Plain, quoted and block scalars.

use super::Scanner;
use crate::tree::{Form, block_header};
use crate::{search, text};

/// The part of a plain scalar that is on one line.
pub(super) struct PlainLine {
    pub end: usize,
    /// The `:`, `#` or line break that ends it.
    pub stop: usize,
}

impl Scanner<'_> {
    #[inline]
    pub(super) fn trim_spaces(&self, mut end: usize) -> usize {
        while self.bytes[end - 1] == b' ' {
            end -= 1;
        }
        end
    }

    #[inline(always)]
    pub(super) fn starts_plain(&self, at: usize) -> bool {
        self.byte(at).is_ascii_lowercase() || self.starts_unusual_plain(at)
    }

    fn starts_unusual_plain(&self, at: usize) -> bool {
        match self.byte(at) {
            b'A'..=b'Z' | b'0'..=b'9' => true,
            b'-' | b'.' if text::has_marker(self.source, at, "---") => false,
            b'.' => !text::has_marker(self.source, at, "..."),
            b'-' => !text::is_boundary(self.source, at + 1),
            b'<' => self.byte(at + 1) != b'<',
            other => other >= 0x80 || b"/_$(+~^=\\;)".contains(&other),
        }
    }

    #[inline(always)]
    pub(super) fn plain_line(&self, start: usize) -> Option<PlainLine> {
        self.starts_plain(start).then_some(())?;
        self.rest_of_plain_line(start)
    }

    #[inline]
    fn rest_of_plain_line(&self, mut stop: usize) -> Option<PlainLine> {
        loop {
            stop = search::next_plain_stop(self.bytes, stop);
            match self.byte(stop) {
                b':' if !self.is_separator(stop + 1) => stop += 1,
                b'#' if self.bytes[stop - 1] != b' ' => stop += 1,
                b'\t' => return None,
                _ => return Some(PlainLine { end: self.trim_spaces(stop), stop }),
            }
        }
    }

    /// A plain value in block style, which goes on over lines deeper than `parent`. One must be able to start there.
    #[inline(always)]
    pub(super) fn plain(&mut self, start: usize, parent: isize) -> Option<()> {
        let stop = search::next_plain_stop(self.bytes, start);
        if self.byte(stop) == b'\n' && self.bytes[stop - 1] != b' ' {
            self.end = stop;
            self.seek_token(stop + 1);
        } else {
            self.end = self.rest_of_plain_line(stop)?.end;
            self.finish_line(self.end)?;
        }
        if self.column <= parent {
            self.table.push(Form::Plain, start..self.end);
            return Some(());
        }
        self.plain_over_lines(start, parent)
    }

    #[cold]
    fn plain_over_lines(&mut self, start: usize, parent: isize) -> Option<()> {
        let mut value = self.source[start..self.end].to_owned();
        while self.column > parent {
            let gap = &self.source[self.end..self.at];
            (self.column > 0 && !gap.contains('#') && self.byte(self.at) != b':').then_some(())?;
            push_folded(&mut value, gap.bytes().filter(|&byte| byte == b'\n').count());
            self.end = self.rest_of_plain_line(self.at)?.end;
            value.push_str(&self.source[self.at..self.end]);
            self.finish_line(self.end)?;
        }
        self.table.push_decoded(Form::Plain, start..self.end, value);
        Some(())
    }

    /// The end of the closing quote.
    #[inline]
    pub(super) fn quoted_end(&self, start: usize) -> Option<usize> {
        let quote = self.bytes[start];
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut at = start + 1;
        loop {
            at += memchr::memchr2(quote, escape, self.bytes.get(at..)?)?;
            if self.bytes[at] == quote && (quote == b'"' || self.byte(at + 1) != quote) {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    /// A quoted scalar on one line. Gives its end.
    #[inline(always)]
    pub(super) fn quoted_key(&mut self) -> Option<usize> {
        self.quoted(isize::MAX).map(|()| self.end)
    }

    /// Leaves `at` at the scalar's end. Further lines must be deeper than `parent`.
    #[inline(always)]
    pub(super) fn quoted(&mut self, parent: isize) -> Option<()> {
        // Nearly every string of JSON is short, and has no escape.
        if self.byte(self.at) == b'"' {
            let stop = search::next_quoted_stop(self.bytes, self.at + 1);
            if self.byte(stop) == b'"' {
                self.table.push(Form::DoubleQuoted, self.at..stop + 1);
                (self.at, self.end) = (stop + 1, stop + 1);
                return Some(());
            }
        }
        self.quoted_in_any_way(parent)
    }

    fn quoted_in_any_way(&mut self, parent: isize) -> Option<()> {
        let start = self.at;
        let (form, escape) = match self.bytes[start] {
            b'"' => (Form::DoubleQuoted, b'\\'),
            _ => (Form::SingleQuoted, b'\''),
        };
        self.end = self.quoted_end(start)?;
        self.at = self.end;
        let content = &self.source[start + 1..self.end - 1];
        if memchr::memchr2(escape, b'\n', content.as_bytes()).is_none() {
            self.table.push(form, start..self.end);
        } else {
            self.table.push_decoded(form, start..self.end, unquote(content, escape, parent.max(0))?);
        }
        Some(())
    }

    /// A literal or folded scalar that has content and no indentation indicator.
    pub(super) fn block_scalar(&mut self, parent: isize) -> Option<()> {
        let start = self.at;
        let header = block_header(&self.source[start..]);
        let ends_line = matches!(self.byte(start + header.len()), b'\n' | b'\r');
        (ends_line && matches!(&header[1..], "" | "-" | "+")).then_some(())?;

        let mut line = text::next_line(self.source, start);
        let indent = self.skip_spaces(line) - line;
        let has_content = !text::is_boundary(self.source, line + indent);
        (has_content && indent as isize > parent.max(0)).then_some(())?;

        let (mut value, mut breaks, mut may_fold) = (String::with_capacity(128), 0, false);
        loop {
            let (text_start, line_end) = (self.skip_spaces(line), text::line_end(self.source, line));
            if line == self.bytes.len() || (text_start < line + indent && text_start < line_end) {
                break;
            }
            (line_end < self.bytes.len()).then_some(())?;
            let content = self.source.get(line + indent..line_end).unwrap_or("");
            if !content.is_empty() {
                let is_foldable = header.starts_with('>') && !content.starts_with([' ', '\t']);
                match may_fold && is_foldable {
                    true => push_folded(&mut value, breaks),
                    false => (0..breaks).for_each(|_| value.push('\n')),
                }
                value.push_str(content);
                (breaks, may_fold) = (0, is_foldable);
            }
            if !content.is_empty() || header.ends_with('+') {
                self.end = line_end;
            }
            breaks += 1;
            line = text::next_line(self.source, line_end);
        }
        let kept_breaks = match &header[1..] {
            "-" => 0,
            "+" => breaks,
            _ => 1,
        };
        value.extend(std::iter::repeat_n('\n', kept_breaks));
        self.table.push_decoded(Form::BlockScalar, start..self.end, value);
        self.seek_token(line);
        Some(())
    }
}

/// One line break folds into a space; of several, one is dropped.
fn push_folded(value: &mut String, breaks: usize) {
    match breaks {
        1 => value.push(' '),
        _ => value.extend(std::iter::repeat_n('\n', breaks - 1)),
    }
}

fn unquote(mut rest: &str, escape: u8, parent: isize) -> Option<String> {
    let mut value = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr3(escape, b'\n', b'\r', rest.as_bytes()) {
        let (before, from) = rest.split_at(at);
        if from.as_bytes()[0] == escape {
            let (character, length) = if escape == b'\'' { ('\'', 2) } else { unescape(from)? };
            value.push_str(before);
            value.push(character);
            rest = &from[length..];
        } else {
            rest = from.trim_start_matches([' ', '\r', '\n']);
            let gap = &from[..from.len() - rest.len()];
            let indent = gap.len() - gap.trim_end_matches(' ').len();
            (indent as isize > parent && !rest.starts_with('\t')).then_some(())?;
            value.push_str(before.trim_end_matches([' ', '\t']));
            push_folded(&mut value, gap.bytes().filter(|&byte| byte == b'\n').count());
        }
    }
    value.push_str(rest);
    Some(value)
}

/// The character of the escape that `from` begins with, and the escape's length.
fn unescape(from: &str) -> Option<(char, usize)> {
    Some(match from.as_bytes().get(1)? {
        b'n' => ('\n', 2),
        b'r' => ('\r', 2),
        b't' => ('\t', 2),
        &same @ (b'"' | b'\\' | b'/' | b' ') => (same as char, 2),
        b'u' => {
            let digits = from.get(2..6).filter(|digits| !digits.starts_with('+'))?;
            (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, 6)
        }
        _ => return None,
    })
}
