//! Flow collections without comments, and so JSON.

use super::{LONGEST_KEY, Scanner};
use crate::tree::Form;

impl Scanner<'_> {
    /// Reads a node inside or of flow style, and leaves `at` at its end.
    pub(super) fn flow_node(&mut self, parent: isize) -> Option<()> {
        let start = self.at;
        match self.byte(start) {
            b'[' => self.collection(Form::FlowSequence, start, |scanner| {
                scanner.separated(b']', parent, |scanner| scanner.flow_node(parent))
            }),
            b'{' => self.collection(Form::FlowMapping, start, |scanner| {
                scanner.separated(b'}', parent, |scanner| scanner.flow_entry(parent))
            }),
            b'"' | b'\'' => self.quoted(parent),
            _ => self.flow_plain(),
        }
    }

    #[inline(always)]
    fn separated(&mut self, close: u8, parent: isize, read: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        self.at += 1;
        self.skip_white(parent)?;
        while self.byte(self.at) != close {
            read(self)?;
            self.skip_white(parent)?;
            if self.byte(self.at) == b',' {
                self.at += 1;
                self.skip_white(parent)?;
            } else if self.byte(self.at) != close {
                return None;
            }
        }
        self.at += 1;
        self.end = self.at;
        Some(())
    }

    #[inline(always)]
    fn flow_entry(&mut self, parent: isize) -> Option<()> {
        let start = self.at;
        let colon = match self.byte(start) {
            b'"' | b'\'' => self.quoted_key()?,
            _ => self.flow_plain().map(|()| self.end)?,
        };
        if self.byte(colon) != b':' || colon - start >= LONGEST_KEY {
            return None;
        }
        self.at = if self.byte(colon + 1) == b' ' { self.skip_spaces(colon + 1) } else { colon + 1 };
        if self.byte(self.at) == b'"' { self.quoted(parent) } else { self.flow_node(parent) }
    }

    fn flow_plain(&mut self) -> Option<()> {
        let start = self.at;
        self.starts_plain(start).then_some(())?;
        let mut at = start + 1;
        loop {
            match self.byte(at) {
                b',' | b']' | b'}' | b'\n' | b'\r' => break,
                b':' if self.byte(at + 1) == b' ' => break,
                b':' if !self.byte(at + 1).is_ascii_alphanumeric() && self.byte(at + 1) != b'/' => {
                    return None;
                }
                b'-' if !self.byte(at + 1).is_ascii_alphanumeric() && self.byte(at - 1) == b' ' => {
                    return None;
                }
                b'[' | b'{' | b'#' | b'\t' | 0 => return None,
                _ => at += 1,
            }
        }
        self.end = self.trim_spaces(at);
        self.at = self.end;
        self.table.push(Form::Plain, start..self.end);
        (&self.bytes[start..self.end] != b"-").then_some(())
    }

    /// Passes spaces and line breaks, as long as each line is indented deeper than `parent`.
    #[inline(always)]
    fn skip_white(&mut self, parent: isize) -> Option<()> {
        if self.byte(self.at) > b' ' {
            return Some(());
        }
        self.at = self.skip_spaces(self.at);
        while matches!(self.byte(self.at), b'\n' | b'\r') {
            let line = self.at + 1;
            self.at = self.skip_spaces(line);
            let is_blank = matches!(self.byte(self.at), b'\n' | b'\r');
            (is_blank || (self.at - line) as isize > parent).then_some(())?;
        }
        Some(())
    }
}
