//! A large list, such as a ResourceList, that is cut into its items without being parsed.
//!
//! The cuts are guesses. Each item is checked when it is read, and whoever meets one that is not plainly
//! an item parses the whole list instead. So the guesses decide the speed, and never the result.

use std::io::{self, Write};
use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;

use super::document::Frame;
use super::lazy::{self, Part, Splice};
use super::text::{self, Text};
use super::tree::{Form, Tree, block_header};
use super::{Document, LazyStream, Piece, StreamWriter, json_comments, layout, scanner, search};

const KEY: &str = "items";

pub struct LazyList {
    /// Its parts are the items.
    items: LazyStream,
    frame: Frame,
    shell: Document,
}

/// The edits that a list had at some moment.
pub struct Checkpoint(Vec<(usize, Splice)>);

impl LazyList {
    /// `None` unless the stream looks like one mapping with several `items`, in block style or in JSON.
    pub fn cut(stream: &LazyStream) -> Option<Self> {
        let text = (stream.parts.len() == 1).then(|| stream.text.as_str())?;
        let (frame, mut spans) =
            if text.trim_ascii_start().starts_with('{') { json_items(text)? } else { block_items(text)? };
        let [_, second, ..] = &spans[..] else { return None };
        let (second_start, last_start) = (second.start, spans.last()?.start);
        let shell = Document::parse(Text::new([&text[..second_start], &text[last_start..]].concat())).ok()?;
        let [first, last] = spans_in(&shell, frame)?;
        // New results follow the list's style, and the first item must show it as the whole list would.
        let shows_style = frame == Frame::FlowItem || has_nested_mapping(&shell.members(KEY).ok()?.1[0]);
        if first.end != spans[0].end || last.start != second_start || !shows_style {
            return None;
        }
        spans[0].start = first.start;
        spans.last_mut()?.end = last_start + last.len();
        let parts = spans.into_iter().map(|span| Part { span, splice: None }).collect();
        Some(Self {
            items: LazyStream { text: stream.text.clone(), parts, format: stream.format },
            frame,
            shell,
        })
    }

    /// The list with only its first and its last item.
    pub fn shell(&self) -> &Document {
        &self.shell
    }

    pub fn count(&self) -> usize {
        self.items.parts.len()
    }

    /// The items, as they were read.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items.parts.iter().map(|part| self.items.text.get(part.span.clone()))
    }

    /// Whether the input has this text anywhere.
    pub fn mentions(&self, word: &str) -> bool {
        !search::places_of(word.as_bytes(), self.text().as_bytes()).is_empty()
    }

    /// The whole input.
    fn text(&self) -> &str {
        self.items.text.as_str()
    }

    /// Does `work` for each of these items, on all cores, and gives the results that there are.
    pub fn filter_map<R: Send>(
        &mut self,
        items: Range<usize>,
        work: impl Fn(Piece) -> Option<R> + Sync + Send,
    ) -> Vec<R> {
        lazy::filter_map(&self.items.text, &mut self.items.parts[items], self.frame, work)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let parts = self.items.parts.iter().enumerate();
        Checkpoint(parts.filter_map(|(number, part)| Some((number, part.splice.clone()?))).collect())
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.items.parts.iter_mut().for_each(|part| part.splice = None);
        checkpoint.0.into_iter().for_each(|(number, splice)| self.items.parts[number].splice = Some(splice));
    }

    /// The list with its edits, to be parsed whole.
    pub fn to_stream(&self) -> LazyStream {
        let is_edited = self.items.parts.iter().any(|part| part.splice.is_some());
        let edited = || Text::new(self.items.runs(0..self.text().len()).collect());
        LazyStream::of(if is_edited { edited() } else { self.items.text.clone() }, self.items.format)
    }

    /// Writes the items as they are now, within `shell`: this list's own, with edits outside its items.
    pub fn write(&self, shell: &Document, out: &mut dyn Write) -> io::Result<()> {
        let [first, last] =
            spans_in(shell, self.frame).ok_or_else(|| io::Error::other("the list has lost its items"))?;
        let parts = &self.items.parts;
        let items = self.items.runs(parts[0].span.start..parts[parts.len() - 1].span.end);
        let mut runs =
            [&shell.text()[..first.start]].into_iter().chain(items).chain([&shell.text()[last.end..]]);
        let mut writer = StreamWriter::new(out, self.items.format)?;
        runs.try_for_each(|run| writer.write(run))
    }
}

/// Where a shell's two items are.
fn spans_in(shell: &Document, frame: Frame) -> Option<[Range<usize>; 2]> {
    let (container, members) = shell.members(KEY).ok()?;
    let [first, last] = &members[..] else { return None };
    (container == *shell && first.frame == frame).then(|| [first.span(), last.span()])
}

fn has_nested_mapping(item: &Document) -> bool {
    let (tree, root) = (item.tree(), item.root_id());
    tree.form(root) == Form::BlockMapping
        && tree.pairs(root).any(|(_, value)| tree.form(value) == Form::BlockMapping)
}

/// `None` unless the text is exactly one item, which reads alone as it does within its list.
pub(super) fn item(text: Text, frame: Frame) -> Option<Document> {
    let source = text.as_str();
    let table = scanner::scan_below(source, if frame == Frame::FlowItem { 2 } else { 1 })?;
    json_comments::refuse(&text, Some(&table)).ok()?;
    let tree = Tree { text: text.clone(), table, is_ordinary: true };
    let is_whole = match frame {
        Frame::BlockItem(indent) => {
            // The blank lines after a scalar that keeps them would be a part of it.
            let keeps_lines =
                tree.final_block_scalar(0).is_some_and(|last| block_header(tree.source(last)).contains('+'));
            tree.form(0) == Form::BlockSequence
                && tree.after(1) == tree.after(0)
                && text::ends_line(source)
                && layout::extent_end(source, tree.span(1).end, indent as usize) == source.len()
                && !keeps_lines
        }
        _ => tree.form(0) == Form::FlowMapping && tree.span(0) == (0..source.len()),
    };
    is_whole.then(|| Document::of_tree(tree, frame))
}

/// An item runs from its dash, or the comments above that, to the next item. The shell tells the two outer ends.
fn block_items(text: &str) -> Option<(Frame, Vec<Range<usize>>)> {
    let key = if text.starts_with("items:") { 0 } else { memmem::find(text.as_bytes(), b"\nitems:")? + 1 };
    let first_dash = text::skip_trivia(text, key + "items:".len());
    let indent = text::margin(text, first_dash)?.len();
    let (bytes, mut starts) = (text.as_bytes(), vec![first_dash - indent]);
    for line in memchr::memchr_iter(b'\n', &bytes[first_dash..]).map(|at| first_dash + at + 1) {
        // Most lines are inside an item.
        if bytes.get(line) == Some(&b' ') && bytes.get(line + indent) == Some(&b' ') {
            continue;
        }
        let token = text::skip_blanks(text, line);
        match bytes.get(token) {
            None | Some(b'#' | b'\n' | b'\r') => {}
            Some(b'-') if token == line + indent => starts.push(with_comments_above(text, line, indent)),
            Some(_) if token > line + indent => {}
            Some(_) => break,
        }
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Some((Frame::BlockItem(indent as u32), starts.iter().zip(ends).map(|(&start, end)| start..end).collect()))
}

/// The start of the blank lines and comments above a line, as far as they are not indented deeper.
fn with_comments_above(text: &str, mut line: usize, indent: usize) -> usize {
    loop {
        let above = text[..line - 1].rfind('\n').map_or(0, |at| at + 1);
        let token = text::skip_blanks(text, above);
        if above == 0 || token > above + indent || !text[token..].starts_with(['#', '\n', '\r']) {
            return line;
        }
        line = above;
    }
}

/// What stands between the first two items, up to the second one's first key, is taken to stand between all.
fn json_items(text: &str) -> Option<(Frame, Vec<Range<usize>>)> {
    let after = |at: usize, token: &str| {
        let rest = text[at..].trim_ascii_start().strip_prefix(token)?.trim_ascii_start();
        Some(text.len() - rest.len())
    };
    let value_end = |start: usize| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        values.next()?.ok().map(|_| start + values.byte_offset())
    };
    let key_end = memmem::find(text.as_bytes(), b"\"items\"")? + "\"items\"".len();
    let mut start = after(after(key_end, ":")?, "[")?;
    let first_end = value_end(start).filter(|&end| text[..end].ends_with('}'))?;
    let second = after(first_end, ",")?;
    let joint = &text.as_bytes()[first_end - 1..value_end(after(second, "{")?)?];
    let mut spans = Vec::new();
    for end in
        search::places_of(joint, &text.as_bytes()[first_end - 1..]).into_iter().map(|at| first_end + at)
    {
        (start <= end).then_some(())?;
        spans.push(std::mem::replace(&mut start, end + second - first_end)..end);
    }
    spans.push(start..text.len());
    Some((Frame::FlowItem, spans))
}
