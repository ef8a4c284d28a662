//! Shared text, and the line arithmetic on it. A line ends at LF, CRLF or a lone CR.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::search;

/// A slice of a reference-counted buffer: the documents of one input share that input.
#[derive(Clone)]
pub struct Text {
    buffer: Arc<Buffer>,
    start: usize,
    end: usize,
}

struct Buffer {
    text: String,
    origin: Option<Origin>,
    line_starts: OnceLock<Vec<usize>>,
}

/// The place where text that is not the input began. Its lines are counted from there.
#[derive(Clone)]
struct Origin {
    buffer: Arc<Buffer>,
    offset: usize,
    is_edited: bool,
}

impl Text {
    pub fn new(text: String) -> Self {
        Self::with_origin(text, None)
    }

    /// Text that takes the place of this one from `offset` on.
    pub fn successor(&self, offset: usize, text: String) -> Self {
        let origin = match &self.buffer.origin {
            Some(origin) if origin.is_edited => origin.clone(),
            _ => Origin { buffer: self.buffer.clone(), offset: self.start + offset, is_edited: true },
        };
        Self::with_origin(text, Some(origin))
    }

    /// Like [`Text::slice`], in a buffer of its own.
    pub fn copy(&self, range: Range<usize>) -> Self {
        let origin =
            Origin { buffer: self.buffer.clone(), offset: self.start + range.start, is_edited: false };
        Self::with_origin(self.get(range).into(), Some(origin))
    }

    fn with_origin(text: String, origin: Option<Origin>) -> Self {
        let end = text.len();
        let buffer = Arc::new(Buffer { text, origin, line_starts: OnceLock::new() });
        Self { buffer, start: 0, end }
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.buffer.text[self.start..self.end]
    }

    #[inline]
    pub fn get(&self, range: Range<usize>) -> &str {
        &self.buffer.text[self.start + range.start..self.start + range.end]
    }

    #[inline]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.buffer.text.as_bytes()[self.start + range.start..self.start + range.end]
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let (start, end) = (self.start + range.start, self.start + range.end);
        Self { buffer: self.buffer.clone(), start, end }
    }

    /// The number, from 1, of the input's line that holds `offset`.
    pub fn line_number(&self, offset: usize) -> usize {
        self.buffer.line_number(self.start + offset)
    }
}

impl Buffer {
    fn line_number(&self, offset: usize) -> usize {
        let starts = self.line_starts.get_or_init(|| {
            let next = |&at: &usize| (at < self.text.len()).then(|| next_line(&self.text, at));
            let starts = std::iter::successors(Some(0), next);
            starts.filter(|&at| at == 0 || ends_line(&self.text[..at])).collect()
        });
        let lines_before =
            self.origin.as_ref().map_or(0, |origin| origin.buffer.line_number(origin.offset) - 1);
        lines_before + starts.partition_point(|&start| start <= offset)
    }
}

pub fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether a token ends here: at a space, a line break or the end of the text.
pub fn is_boundary(text: &str, at: usize) -> bool {
    matches!(text.as_bytes().get(at), None | Some(b' ' | b'\t' | b'\n' | b'\r'))
}

pub fn ends_line(text: &str) -> bool {
    text.bytes().next_back().is_some_and(is_break)
}

pub fn has_break(text: &str) -> bool {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some()
}

pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |found| found + 1)
}

/// Where the line's break begins.
#[inline]
pub fn line_end(text: &str, at: usize) -> usize {
    search::next_break(text.as_bytes(), at)
}

pub fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    match text.as_bytes()[end..] {
        [] => end,
        [b'\r', b'\n', ..] => end + 2,
        _ => end + 1,
    }
}

/// The lines of `text`, without their breaks.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let line = (at < text.len()).then(|| &text[at..line_end(text, at)])?;
        at = next_line(text, at + line.len());
        Some(line)
    })
}

pub fn column(text: &str, at: usize) -> usize {
    text.as_bytes()[..at].iter().rev().take_while(|&&byte| !is_break(byte)).count()
}

pub fn indentation(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

/// The white space before `at`, if nothing else precedes `at` on its line.
pub fn margin(text: &str, at: usize) -> Option<&str> {
    let before = text.get(..at)?.trim_end_matches([' ', '\t']);
    (before.is_empty() || ends_line(before)).then(|| &text[before.len()..at])
}

pub fn skip_blanks(text: &str, at: usize) -> usize {
    at + text[at..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// One may stand before any document, as it does when files are joined.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The next token at or after `at`, past white space and comments.
pub fn skip_trivia(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
            Some(b'#') => at = line_end(text, at),
            Some(0xef) if text[at..].starts_with(BYTE_ORDER_MARK) => at += BYTE_ORDER_MARK.len(),
            _ => return at,
        }
    }
}

/// The comment between `at` and the end of its line, with the blanks before it.
pub fn trailing_comment(text: &str, at: usize) -> &str {
    match text.as_bytes().get(skip_blanks(text, at)) {
        Some(b'#') => &text[at..line_end(text, at)],
        _ => "",
    }
}

/// The first line break of `text`, which new lines then use.
pub fn newline_of(text: &str) -> &'static str {
    // Compact JSON is one long line.
    let first = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
    match text.as_bytes()[first..] {
        [b'\r', b'\n', ..] => "\r\n",
        [b'\r', ..] => "\r",
        _ => "\n",
    }
}

/// Whether `marker`, such as `---`, stands at `at` as a token of its own.
pub fn has_marker(text: &str, at: usize, marker: &str) -> bool {
    text[at..].starts_with(marker) && is_boundary(text, at + marker.len())
}
