//! A stream of parsed documents, and the writer that keeps documents apart.

use std::io::{self, Write};
use std::ops::Range;

use serde::de::IgnoredAny;

use super::write::{Style, Writer};
use super::{Document, Encoding, Envelope, Error, LazyStream, Value, text};

/// The documents' texts, end to end, are the input.
pub struct Stream {
    pub documents: Vec<Document>,
    pub format: Format,
}

/// What the documents of one stream have in common.
#[derive(Clone, Copy)]
pub struct Format {
    pub(super) encoding: Encoding,
    pub(super) newline: &'static str,
    /// JSON values with no marker between them.
    pub is_json: bool,
}

impl Format {
    pub const YAML: Self = Self { encoding: Encoding::Utf8, newline: "\n", is_json: false };
    pub const JSON: Self = Self { is_json: true, ..Self::YAML };
}

impl Stream {
    /// Gives the error of every document that has one.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Vec<Error>> {
        LazyStream::cut(bytes).map_err(|error| vec![error])?.parse()
    }
}

/// Where `---` or `...` begins a line. Nothing else can look like that in valid YAML.
pub(super) fn markers(text: &str) -> impl Iterator<Item = usize> {
    markers_in(text, 0..text.len())
}

/// Those that start in `section`.
pub(super) fn markers_in(text: &str, section: Range<usize>) -> impl Iterator<Item = usize> {
    let (first, bytes) = (section.start, &text.as_bytes()[section.start..text.len().min(section.end + 2)]);
    let find = move |marker: &'static str| {
        let is_marker =
            move |&at: &usize| (at == 0 || text::ends_line(&text[..at])) && text::is_boundary(text, at + 3);
        memchr::memmem::find_iter(bytes, marker).map(move |at| first + at).filter(is_marker).peekable()
    };
    let (mut starts, mut ends) = (find("---"), find("..."));
    std::iter::from_fn(move || match (starts.peek(), ends.peek()) {
        (Some(start), Some(end)) if end < start => ends.next(),
        (Some(_), _) => starts.next(),
        (None, _) => ends.next(),
    })
}

/// Writes documents one after another, adding only the markers that keep them apart.
pub struct StreamWriter<'w> {
    out: &'w mut dyn Write,
    format: Format,
    /// Whether the next document needs a marker before it.
    is_open: bool,
    ends_line: bool,
}

impl<'w> StreamWriter<'w> {
    pub fn new(out: &'w mut dyn Write, format: Format) -> io::Result<Self> {
        format.encoding.write_mark(out)?;
        Ok(Self { out, format, is_open: false, ends_line: true })
    }

    /// The bytes that `write` gives a writer.
    pub fn to_bytes(format: Format, write: impl FnOnce(&mut StreamWriter) -> io::Result<()>) -> Vec<u8> {
        let mut bytes = Vec::new();
        let written = StreamWriter::new(&mut bytes, format).and_then(|mut writer| write(&mut writer));
        written.expect("memory takes any write");
        bytes
    }

    /// Text that needs no marker before it.
    pub fn write(&mut self, text: &str) -> io::Result<()> {
        self.ends_line = if text.is_empty() { self.ends_line } else { text::ends_line(text) };
        self.format.encoding.write(self.out, text)
    }

    fn marker(&mut self, marker: &str) -> io::Result<()> {
        if !self.ends_line {
            self.write(self.format.newline)?;
        }
        if self.is_open && !self.format.is_json {
            self.write(marker)?;
            self.write(self.format.newline)?;
        }
        Ok(())
    }

    /// A document of this stream, edited or not, with its own markers. `is_next` says that it
    /// followed the document written last in the input too.
    pub fn keep(&mut self, document: &Document, is_next: bool) -> io::Result<()> {
        let text = document.text();
        if !is_next {
            let first_token = text::skip_trivia(text, 0);
            match text[first_token..].starts_with('%') {
                true => self.marker("...")?,
                false if text::has_marker(text, first_token, "---") => {}
                false => self.marker("---")?,
            }
        }
        let last_line = text::line_start(text, text.trim_ascii_end().len());
        self.is_open = !text::has_marker(text, last_line, "...");
        self.write(text)
    }

    /// A document from anywhere, between the markers of the one whose place it takes.
    pub fn replace(&mut self, old: &Envelope, new: &Document, is_next: bool) -> io::Result<()> {
        let text = old.text();
        let start = markers(text).next().filter(|&at| text[at..].starts_with('-'));
        let end = markers(text).last().filter(|&at| text[at..].starts_with('.'));
        match start {
            Some(at) if is_next || !self.is_open || at == 0 => {
                self.write(&text[..at + 3])?;
                self.write(self.format.newline)?;
            }
            _ => self.marker("---")?,
        }
        self.body(new)?;
        self.is_open = end.is_none();
        self.write(end.map_or("", |at| &text[at..]))
    }

    /// A document from anywhere.
    pub fn append(&mut self, document: &Document) -> io::Result<()> {
        self.marker("---")?;
        self.is_open = true;
        self.body(document)
    }

    fn body(&mut self, document: &Document) -> io::Result<()> {
        let newline = self.format.newline;
        if self.format.is_json && serde_json::from_str::<IgnoredAny>(document.text()).is_err() {
            let style = Style { newline, ..Style::JSON };
            self.write(&Writer::new(&style).document(&Value::Copy(document.root())))
        } else if document.is_bare() && text::newline_of(document.text()) == newline {
            self.write(document.text())
        } else {
            self.write(&document.body(0, newline))
        }
    }
}
