//! A fast scanner for the YAML that nearly all manifests use, and for JSON.
//!
//! It never refuses anything. Where it is not sure (anchors, tags, explicit keys, odd white space,
//! every error) it gives `None`, and the parser crate reads that document instead. Where it gives a
//! table, that table is the crate's exactly; `laws::scanner_agrees` holds it to that.

mod flow;
mod scalars;

use super::text;
use super::tree::{Form, Table};
use crate::{limits, search};

/// Shorter than the 1,024 characters that YAML allows a key.
const LONGEST_KEY: usize = 1000;
/// Manifests have about one node for this many bytes.
const BYTES_PER_NODE: usize = 8;
/// The column of the end of the text, and of the root's parent.
const NO_COLUMN: isize = -1;

pub fn scan(source: &str) -> Option<Table> {
    scan_below(source, 0)
}

/// For text that stands inside this many collections, which count against the limit on nesting.
pub fn scan_below(source: &str, levels: usize) -> Option<Table> {
    if !has_ordinary_characters(source) {
        return None;
    }
    let rows = Vec::with_capacity(source.len() / BYTES_PER_NODE + 1);
    let scanner = Scanner {
        source,
        bytes: source.as_bytes(),
        at: 0,
        column: NO_COLUMN,
        end: 0,
        levels_left: limits::NESTING.get().saturating_sub(levels),
        table: Table { rows, ..Table::default() },
    };
    scanner.document()
}

fn has_ordinary_characters(source: &str) -> bool {
    const CHUNK: usize = 128;
    // A fold, unlike `all`, compiles to vector instructions.
    let is_plain_ascii =
        |chunk: &[u8]| chunk.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'));
    let is_ordinary = |at: usize| match source.get(at..).and_then(|rest| rest.chars().next()) {
        None => true,
        Some('\r') => source.as_bytes().get(at + 1) == Some(&b'\n'),
        Some('\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => false,
        Some(other) => matches!(other, '\t' | '\n' | ' '..='~' | '\u{a0}'..),
    };
    let mut chunks = source.as_bytes().chunks(CHUNK).zip((0..).step_by(CHUNK));
    chunks.all(|(chunk, start)| is_plain_ascii(chunk) || (start..start + chunk.len()).all(is_ordinary))
}

/// Every method that reads a block node leaves `at` on the first token of the next line that has
/// one, and `column` at that token's column.
struct Scanner<'a> {
    source: &'a str,
    bytes: &'a [u8],
    at: usize,
    column: isize,
    /// The end of the last node.
    end: usize,
    levels_left: usize,
    table: Table,
}

/// What a line's first scalar turned out to be.
enum Role {
    Key,
    Value,
}

impl Scanner<'_> {
    /// 0 past the end; the text itself holds no 0.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn is_separator(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n' | b'\r' | 0)
    }

    #[inline]
    fn skip_spaces(&self, at: usize) -> usize {
        search::skip_spaces(self.bytes, at)
    }

    #[inline]
    fn at_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_separator(self.at + 1)
    }

    /// Whether one space and a word follow, as after most colons and dashes.
    #[inline(always)]
    fn precedes_word(&self, at: usize) -> bool {
        self.byte(at) == b' ' && self.byte(at + 1).is_ascii_alphanumeric()
    }

    fn document(mut self) -> Option<Table> {
        self.seek_token(0);
        if self.column == 0 && text::has_marker(self.source, self.at, "---") {
            self.finish_line(self.at + 3)?;
        }
        self.block_node(NO_COLUMN)?;
        (self.at == self.bytes.len() && self.table.rows[0].form().is_collection()).then_some(self.table)
    }

    /// From the start of a line, passes blank lines and comments.
    #[inline(always)]
    fn seek_token(&mut self, mut line: usize) {
        loop {
            self.at = self.skip_spaces(line);
            match self.byte(self.at) {
                b'$'.. => return self.column = (self.at - line) as isize,
                b'\n' => line = self.at + 1,
                b'#' | b'\r' => line = text::next_line(self.source, self.at),
                0 => return self.column = NO_COLUMN,
                _ => return self.column = (self.at - line) as isize,
            }
        }
    }

    /// Goes on to the next line's token if only spaces and a comment follow `from`.
    #[inline(always)]
    fn finish_line(&mut self, from: usize) -> Option<()> {
        if self.byte(from) == b'\n' {
            self.seek_token(from + 1);
            return Some(());
        }
        self.finish_line_with_rest(from)
    }

    fn finish_line_with_rest(&mut self, from: usize) -> Option<()> {
        let at = self.skip_spaces(from);
        let next_line = match self.byte(at) {
            b'\n' => at + 1,
            b'\r' | 0 => text::next_line(self.source, at),
            b'#' if at > from => text::next_line(self.source, at),
            _ => return None,
        };
        self.seek_token(next_line);
        Some(())
    }

    #[inline(always)]
    fn collection(
        &mut self,
        form: Form,
        start: usize,
        read: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.levels_left = self.levels_left.checked_sub(1)?;
        let id = self.table.push(form, start..start);
        read(self)?;
        self.table.close(id, self.end);
        self.levels_left += 1;
        Some(())
    }

    /// A node that may be a block collection, inside a collection at the column `parent`.
    #[inline(always)]
    fn block_node(&mut self, parent: isize) -> Option<()> {
        match self.simple_colon() {
            None => self.other_block_node(parent),
            colon => self.mapping(colon),
        }
    }

    /// The colon of the key that comes next, if that is written in the commonest way.
    #[inline(always)]
    fn simple_colon(&self) -> Option<usize> {
        self.byte(self.at).is_ascii_alphabetic().then_some(())?;
        let colon = search::next_plain_stop(self.bytes, self.at);
        let is_simple =
            matches!(self.bytes.get(colon - 1..)?.first_chunk()?, [b'!'..=u8::MAX, b':', b' ' | b'\n']);
        (is_simple && colon - self.at < LONGEST_KEY).then_some(colon)
    }

    fn other_block_node(&mut self, parent: isize) -> Option<()> {
        let (start, column) = (self.at, self.column);
        if self.at_dash() {
            return self.collection(Form::BlockSequence, start, |scanner| scanner.items(column));
        }
        if matches!(self.byte(start), b'[' | b'{') {
            return self.inline_value(parent);
        }
        match self.role()? {
            Role::Key => self.mapping(None),
            Role::Value => self.inline_value(parent),
        }
    }

    /// Looks along the line without moving.
    fn role(&self) -> Option<Role> {
        let end = match self.byte(self.at) {
            b'|' | b'>' => return Some(Role::Value),
            b'"' | b'\'' => self.quoted_end(self.at)?,
            _ => self.plain_line(self.at)?.stop,
        };
        Some(if self.byte(end) == b':' { Role::Key } else { Role::Value })
    }

    fn items(&mut self, column: isize) -> Option<()> {
        while self.column == column && self.at_dash() {
            let after_dash = self.at + 1;
            if !self.precedes_word(after_dash) && self.finish_line(after_dash).is_some() {
                self.node_below(after_dash, column, self.column > column)?;
            } else {
                self.at = self.skip_spaces(after_dash);
                self.column = column + 1 + (self.at - after_dash) as isize;
                self.block_node(column)?;
            }
        }
        (self.column <= column).then_some(())
    }

    /// `simple_colon` is that of the first key.
    fn mapping(&mut self, mut simple_colon: Option<usize>) -> Option<()> {
        let column = self.column;
        self.collection(Form::BlockMapping, self.at, |scanner| {
            loop {
                let after_colon = match simple_colon {
                    Some(colon) => {
                        scanner.table.push(Form::Plain, scanner.at..colon);
                        colon + 1
                    }
                    None => scanner.block_key()?,
                };
                scanner.value_of_key(after_colon, column)?;
                if scanner.column != column {
                    return (scanner.column < column).then_some(());
                }
                simple_colon = scanner.simple_colon();
            }
        })
    }

    #[inline(always)]
    fn value_of_key(&mut self, after_colon: usize, column: isize) -> Option<()> {
        if self.precedes_word(after_colon) {
            self.plain(after_colon + 1, column)
        } else if self.finish_line(after_colon).is_some() {
            let is_child = self.column > column || (self.column == column && self.at_dash());
            self.node_below(after_colon, column, is_child)
        } else {
            self.at = self.skip_spaces(after_colon);
            self.inline_value(column)
        }
    }

    /// The value of a `-` or `:` that ends its line: the next line's node, or an empty one.
    #[inline(always)]
    fn node_below(&mut self, indicator_end: usize, parent: isize, is_child: bool) -> Option<()> {
        if is_child {
            return self.block_node(parent);
        }
        self.end = indicator_end;
        self.table.push(Form::Empty, indicator_end..indicator_end);
        Some(())
    }

    /// Reads a key and gives the end of its colon.
    #[inline(never)]
    fn block_key(&mut self) -> Option<usize> {
        let start = self.at;
        let colon = match self.byte(start) {
            b'"' | b'\'' => self.quoted_key()?,
            _ => {
                let line = self.plain_line(start)?;
                self.table.push(Form::Plain, start..line.end);
                line.stop
            }
        };
        let is_key = self.byte(colon) == b':' && self.is_separator(colon + 1);
        (is_key && colon - start < LONGEST_KEY).then_some(colon + 1)
    }

    /// A scalar or a flow collection.
    #[inline]
    fn inline_value(&mut self, parent: isize) -> Option<()> {
        match self.byte(self.at) {
            b'|' | b'>' => return self.block_scalar(parent),
            b'"' | b'\'' => self.quoted(parent)?,
            b'[' | b'{' => self.flow_node(parent)?,
            _ => return self.starts_plain(self.at).then(|| self.plain(self.at, parent))?,
        }
        self.finish_line(self.end)
    }
}
