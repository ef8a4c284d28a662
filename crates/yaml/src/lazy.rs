//! A stream that is cut at its markers but not parsed, so that each document can be parsed, edited
//! and dropped while it is in the cache. Of an edit it keeps only the bytes that differ.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::ops::Range;

use serde::de::IgnoredAny;

use super::document::Frame;
use super::stream::{markers, markers_in};
use super::text::{self, Text};
use super::tree::Tree;
use super::{Document, Encoding, Error, Format, Result, Stream, StreamWriter, limits, parallel, search};

pub struct LazyStream {
    pub(super) text: Text,
    pub(super) parts: Vec<Part>,
    pub(super) format: Format,
}

pub(super) struct Part {
    pub span: Range<usize>,
    pub splice: Option<Splice>,
}

/// What stands in the place of some of a part's bytes.
#[derive(Clone)]
pub(super) struct Splice {
    span: Range<usize>,
    text: Box<str>,
}

/// The text from one marker to the next: a document, or several JSON values in a row. In a
/// [`LazyList`](super::LazyList) it is one item.
pub struct Piece<'s> {
    input: &'s Text,
    batch: Option<&'s Batch>,
    part: &'s mut Part,
    frame: Frame,
}

/// Pieces that one thread takes in a row. It reads them from a copy of its own, since threads that count
/// references to one buffer spend much of their time waiting for each other.
struct Batch {
    span: Range<usize>,
    copy: OnceCell<Text>,
}

const LONGEST_BATCH: usize = 16;
/// With fewer batches, threads would not get even shares of the work.
const FEWEST_BATCHES: usize = 256;
/// In bytes. Larger pieces take so long that the waiting does not count.
const LARGEST_COPY: usize = 1 << 18;

/// Does `work` for each of these parts of `input`, on all cores, and gives the results that there are.
pub(super) fn filter_map<R: Send>(
    input: &Text,
    parts: &mut [Part],
    frame: Frame,
    work: impl Fn(Piece) -> Option<R> + Sync + Send,
) -> Vec<R> {
    let length = (parts.len() / FEWEST_BATCHES).clamp(1, LONGEST_BATCH);
    let results = parallel::map(parts.chunks_mut(length), |parts| {
        let span = parts[0].span.start..parts[parts.len() - 1].span.end;
        let batch = (length > 1 && span.len() <= LARGEST_COPY).then(|| Batch { span, copy: OnceCell::new() });
        Vec::from_iter(
            parts.iter_mut().filter_map(|part| work(Piece { input, batch: batch.as_ref(), part, frame })),
        )
    });
    results.into_iter().flatten().collect()
}

impl LazyStream {
    pub fn cut(bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > limits::INPUT_BYTES.get() {
            return Err(Error::new(format!("the input is too large: {}", limits::INPUT_BYTES.exceeded())));
        }
        let (text, encoding) = Encoding::decode(bytes)?;
        let format = Format { encoding, newline: text::newline_of(&text), is_json: false };
        Ok(Self::of(Text::new(text), format))
    }

    pub(super) fn of(text: Text, format: Format) -> Self {
        let parts =
            document_spans(text.as_str()).into_iter().map(|span| Part { span, splice: None }).collect();
        Self { text, parts, format }
    }

    /// Whether markers separate at least two documents that are not empty.
    pub fn has_several_documents(&mut self) -> bool {
        let is_empty = |documents: Vec<Document>| documents.iter().all(|document| document.root().is_null());
        self.parts.len() > 1
            && self.pieces().filter(|piece| !piece.parse().is_ok_and(is_empty)).nth(1).is_some()
    }

    fn pieces(&mut self) -> impl Iterator<Item = Piece<'_>> {
        self.parts.iter_mut().map(|part| Piece { input: &self.text, batch: None, part, frame: Frame::Stream })
    }

    /// Does `work` for each piece, on all cores, and gives the results that there are.
    pub fn filter_map<R: Send>(&mut self, work: impl Fn(Piece) -> Option<R> + Sync + Send) -> Vec<R> {
        filter_map(&self.text, &mut self.parts, Frame::Stream, work)
    }

    /// Every document at once, or the error of every one that has one.
    pub fn parse(&mut self) -> std::result::Result<Stream, Vec<Error>> {
        let (mut documents, mut errors) = (Vec::with_capacity(self.parts.len()), Vec::new());
        for parsed in self.filter_map(|piece| Some(piece.parse())) {
            match parsed {
                Ok(found) => documents.extend(found),
                Err(error) => errors.push(error),
            }
        }
        let is_json = self.parts.len() == 1
            && documents
                .first()
                .is_some_and(|first| first.is_json() && first.root().entries().next().is_some())
            && markers(self.text.as_str()).next().is_none();
        if errors.is_empty() {
            Ok(Stream { documents, format: Format { is_json, ..self.format } })
        } else {
            Err(errors)
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = StreamWriter::new(out, self.format)?;
        self.runs(0..self.text.as_str().len()).try_for_each(|run| writer.write(run))
    }

    /// The text of a span that holds all the parts, as it is now, in runs.
    pub(super) fn runs(&self, span: Range<usize>) -> impl Iterator<Item = &str> {
        let splices = || self.parts.iter().filter_map(|part| part.splice.as_ref());
        let mut copied = span.start;
        let up_to_each = splices().flat_map(move |splice| {
            [self.text.get(std::mem::replace(&mut copied, splice.span.end)..splice.span.start), &splice.text]
        });
        up_to_each
            .chain([self.text.get(splices().next_back().map_or(span.start, |last| last.span.end)..span.end)])
    }
}

impl Piece<'_> {
    /// `None` once it has been replaced.
    pub fn original_text(&self) -> Option<&str> {
        self.part.splice.is_none().then(|| self.input.get(self.part.span.clone()))
    }

    fn text(&self) -> Text {
        let span = &self.part.span;
        let Some(splice) = &self.part.splice else { return self.input.slice(span.clone()) };
        let (before, after) = (span.start..splice.span.start, splice.span.end..span.end);
        self.input
            .successor(span.start, [self.input.get(before), &splice.text, self.input.get(after)].concat())
    }

    /// The same text for a document that is soon dropped.
    fn passing_text(&self) -> Text {
        let Some(batch) = self.batch.filter(|_| self.part.splice.is_none()) else { return self.text() };
        let (copy, span) = (batch.copy.get_or_init(|| self.input.copy(batch.span.clone())), &self.part.span);
        copy.slice(span.start - batch.span.start..span.end - batch.span.start)
    }

    /// The piece as one document that is soon dropped; `None` if only [`Piece::parse`] can tell more.
    pub fn document(&self) -> Option<Document> {
        match self.frame {
            Frame::Stream => Some(Document::of_tree(Tree::parse(self.passing_text()).ok()?, Frame::Stream)),
            frame => super::lazy_list::item(self.passing_text(), frame),
        }
    }

    pub fn parse(&self) -> Result<Vec<Document>> {
        match Document::parse(self.text()) {
            Ok(document) => Ok(vec![document]),
            Err(error) => json_values(&self.text()).ok_or(error),
        }
    }

    /// `new` is an edited version of this piece, with its markers.
    pub fn replace(&mut self, new: &str) {
        let span = &self.part.span;
        let old = self.input.get(span.clone());
        let head = new.floor_char_boundary(common_head(old.as_bytes(), new.as_bytes()));
        let tail = common_tail(&old.as_bytes()[head..], &new.as_bytes()[head..]);
        let tail = new.len() - new.ceil_char_boundary(new.len() - tail);
        let text = new[head..new.len() - tail].into();
        self.part.splice = Some(Splice { span: span.start + head..span.end - tail, text });
    }
}

/// Texts are compared this many bytes at a time, so a splice may hold a few that did not change.
const STRIDE: usize = 16;

fn common_head(first: &[u8], second: &[u8]) -> usize {
    let pairs = first.as_chunks::<STRIDE>().0.iter().zip(second.as_chunks::<STRIDE>().0);
    STRIDE * pairs.take_while(|(a, b)| a == b).count()
}

fn common_tail(first: &[u8], second: &[u8]) -> usize {
    let pairs = first.as_rchunks::<STRIDE>().1.iter().rev().zip(second.as_rchunks::<STRIDE>().1.iter().rev());
    STRIDE * pairs.take_while(|(a, b)| a == b).count()
}

/// Comments and directives before a `---` are its document's, unless another is open there.
fn document_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start, mut has_marker) = (Vec::new(), 0, false);
    for at in search::in_sections(text.len(), |section| markers_in(text, section)) {
        let is_end = text[at..].starts_with('.');
        let has_content = || {
            let first_token = text::skip_trivia(text, start);
            first_token < at && !text[first_token..].starts_with('%')
        };
        let is_open = has_marker || has_content();
        let end = if is_end { text::next_line(text, at) } else { at };
        if is_end || is_open {
            spans.push(std::mem::replace(&mut start, end)..end);
        }
        has_marker = !is_end;
    }
    if start < text.len() {
        spans.push(start..text.len());
    }
    spans
}

/// Several JSON values one after another, as `jq` and `kubectl -o json` may print.
fn json_values(text: &Text) -> Option<Vec<Document>> {
    let source = text.as_str();
    let mut values = serde_json::Deserializer::from_str(source).into_iter::<IgnoredAny>();
    let (mut spans, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok().filter(|_| source[start..].trim_start().starts_with('{'))?;
        let end = source.len() - source[values.byte_offset()..].trim_start().len();
        spans.push(std::mem::replace(&mut start, end)..end);
    }
    let parsed = parallel::map(spans, |span| Document::parse(text.slice(span)));
    parsed.into_iter().collect::<Result<Vec<_>>>().ok().filter(|documents| documents.len() > 1)
}
