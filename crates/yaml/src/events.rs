//! Builds a node table from `granit-parser`'s events. No other file names that crate.
//!
//! The crate's spans are exact for tokens. Those of empty nodes, block scalars and block
//! collections are worked out here, from the end of the token before them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Options, Parser, ScalarStyle, ScanError, Span, StructureStyle};

use super::text::{self, Text};
use super::tree::{Form, NodeId, Properties, Table, block_header};
use super::{Error, Result};
use crate::limits;

const FREE_ALIASED_NODES: usize = 10_000;
/// A long scalar counts as one more node for this many bytes, so that aliases cannot multiply it
/// without bound.
const BYTES_PER_NODE: usize = 64;

/// YAML forbids the lone dash of `[-f, -]`, but Kubernetes reads it. So the crate is shown a letter there.
pub fn parse(text: &Text) -> Result<Table> {
    let source = text.as_str();
    parse_as(text, source).or_else(|error| {
        let is_lone = |&at: &usize| {
            source[at + 1..].starts_with([',', ']', '}'])
                && source[..at].ends_with([' ', '\t', '\r', '\n', '[', '{', ',', ':'])
        };
        let mut dashes: Vec<_> = source.match_indices('-').map(|(at, _)| at).filter(is_lone).collect();
        if dashes.is_empty() {
            return Err(error);
        }
        // A first reading tells those that are scalars from those inside one.
        let table = parse_as(text, &with_letters_at(source, &dashes))?;
        let plain = table.rows.iter().filter(|row| row.form() == Form::Plain);
        let scalars: HashSet<_> = plain.map(|row| row.start as usize..row.end as usize).collect();
        dashes.retain(|&at| scalars.contains(&(at..at + 1)));
        parse_as(text, &with_letters_at(source, &dashes))
    })
}

fn with_letters_at(source: &str, places: &[usize]) -> String {
    let mut masked = source.to_owned();
    places.iter().for_each(|&at| masked.replace_range(at..=at, "x"));
    masked
}

/// The crate reads `shown`, which has the same tokens as `text`.
fn parse_as(text: &Text, shown: &str) -> Result<Table> {
    let mut options = Options::default();
    options.emit_anchor_events = true;
    options.block_scalar_eof_without_line_feed = true;
    // One more than our own limit, whose message says how to raise it. The crate looks ahead
    // through flow collections, so it may still be the first to notice.
    options.flow_nesting_limit = limits::NESTING.get() + 1;
    options.block_nesting_limit = limits::NESTING.get() + 1;

    let mut builder = Builder::new(text);
    let mut events = Parser::new_from_str_with_options(shown, options).peekable();
    while let Some(event) = events.next() {
        let (event, span) = event.map_err(|error| syntax_error(text, &error))?;
        let anchor = match events.next_if(|next| matches!(next, Ok((Event::Anchor { .. }, _)))) {
            Some(Ok((Event::Anchor { anchor_id, .. }, span))) => Some((anchor_id, bytes(span))),
            _ => None,
        };
        if let Some(Err(error)) = events.peek() {
            return Err(syntax_error(text, error));
        }
        builder.event(event, span, anchor)?;
    }
    builder.finish()
}

fn bytes(span: Span) -> Range<usize> {
    span.byte_range().unwrap_or_default()
}

fn syntax_error(text: &Text, error: &ScanError) -> Error {
    use granit_parser::ErrorKind::RecursionLimitExceeded;
    let offset = error.marker().byte_offset().unwrap_or(0).min(text.as_str().len());
    let message = match error.kind() {
        RecursionLimitExceeded => too_deep(),
        _ => {
            let advice =
                advice(text.as_str(), offset).map(|advice| format!("; {advice}")).unwrap_or_default();
            format!("invalid YAML at column {}: {}{advice}", error.marker().col() + 1, error.info())
        }
    };
    Error::new(message).on_line(text.line_number(offset))
}

/// The usual causes, sought in the error's line and the one above it: a parser notices some
/// faults only a line later.
fn advice(source: &str, offset: usize) -> Option<&'static str> {
    let above = text::line_start(source, text::line_start(source, offset).saturating_sub(2));
    text::lines(source.get(above..text::line_end(source, offset))?)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .find_map(|line| {
            let content = line.trim_start_matches([' ', '\t']);
            Some(match content {
                _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)) => {
                    "resolve this merge conflict"
                }
                _ if content.contains("{{") => "render this template first, or quote the value",
                _ if line[..line.len() - content.len()].contains('\t') => "indent with spaces",
                _ if content.contains('\u{a0}') => "replace the no-break space here with a plain one",
                _ if content.starts_with("```") => "remove this Markdown fence",
                _ if content.starts_with("//") || content.starts_with("/*") => {
                    "neither JSON nor YAML has this kind of comment"
                }
                _ => return None,
            })
        })
}

fn too_deep() -> String {
    format!("the document is nested too deeply: {}", limits::NESTING.exceeded())
}

/// How big a node is once its aliases are written out.
#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    depth: usize,
}

struct OpenCollection {
    id: NodeId,
    anchor: Option<usize>,
    children: usize,
    size: Size,
}

struct Builder<'a> {
    text: &'a Text,
    source: &'a str,
    table: Table,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, (NodeId, Size)>,
    /// The end of the last token.
    cursor: usize,
    own_nodes: usize,
    aliased_nodes: usize,
}

impl<'a> Builder<'a> {
    fn new(text: &'a Text) -> Self {
        Self {
            text,
            source: text.as_str(),
            table: Table::default(),
            open: Vec::new(),
            anchors: HashMap::default(),
            cursor: 0,
            own_nodes: 0,
            aliased_nodes: 0,
        }
    }

    fn error(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(message).on_line(self.text.line_number(offset))
    }

    fn event(&mut self, event: Event, span: Span, anchor: Option<(usize, Range<usize>)>) -> Result<()> {
        let (anchor_id, anchor) = anchor.unzip();
        let tag = span.tag_span().map(bytes);
        let properties = (anchor.is_some() || tag.is_some()).then_some(Properties {
            node: self.table.rows.len(),
            anchor,
            tag,
        });
        let lead = |builder: &Self| properties.as_ref().map_or_else(|| builder.lead(), |p| p.span().end);
        let (at, content_column) = (bytes(span), span.start.col());

        match event {
            Event::DocumentStart { .. } if !self.table.rows.is_empty() => {
                return Err(self.error(at.start, "a second document begins here without `---`"));
            }
            Event::DocumentStart { explicit: true, .. } => {
                self.cursor = at.end;
                return Ok(());
            }
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, at),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => return self.close(at),
            Event::Scalar { value, style, .. } => {
                let (form, span) = match style {
                    ScalarStyle::Plain { implicit: true, .. } => (Form::Empty, lead(self)..lead(self)),
                    ScalarStyle::Plain { .. } => (Form::Plain, at),
                    ScalarStyle::SingleQuoted { .. } => (Form::SingleQuoted, at),
                    ScalarStyle::DoubleQuoted { .. } => (Form::DoubleQuoted, at),
                    _ => {
                        let span = self.block_scalar_span(lead(self), at.end, content_column, &value);
                        (Form::BlockScalar, span)
                    }
                };
                let is_dash = form == Form::Plain && &self.source[span.clone()] == "-";
                self.scalar(form, span, if is_dash { "-" } else { &value }, anchor_id)
            }
            Event::MappingStart { style, .. } => {
                let form = match style {
                    StructureStyle::Block => Form::BlockMapping,
                    _ if &self.source[at.clone()] == "{" => Form::FlowMapping,
                    _ => Form::FlowPair,
                };
                self.open(form, at.start, anchor_id)?
            }
            Event::SequenceStart { style: StructureStyle::Flow, .. } => {
                self.open(Form::FlowSequence, at.start, anchor_id)?
            }
            Event::SequenceStart { .. } => {
                self.open(Form::BlockSequence, text::skip_trivia(self.source, lead(self)), anchor_id)?
            }
            _ => return Ok(()),
        }
        properties.into_iter().for_each(|properties| self.table.add_properties(properties));
        Ok(())
    }

    /// The end of the `:`, `-` or `?` that introduces the next node.
    fn lead(&self) -> usize {
        let Some(parent) = self.open.last() else { return self.cursor };
        let byte_at = |at: usize| self.source.as_bytes().get(at).copied();
        let next = text::skip_trivia(self.source, self.cursor);
        match self.table.rows[parent.id].form() {
            Form::BlockSequence => (next + 1).min(self.source.len()),
            Form::FlowSequence => next,
            // After a bare `? key`, a colon may also begin the next key.
            Form::BlockMapping if parent.children % 2 == 1 && !text::has_marker(self.source, next, ":") => {
                self.cursor
            }
            _ if parent.children % 2 == 1 && byte_at(next) == Some(b':') => next + 1,
            _ if parent.children % 2 == 1 => self.cursor,
            _ => {
                let comma = usize::from(byte_at(next) == Some(b','));
                let key = text::skip_trivia(self.source, next + comma);
                key + usize::from(byte_at(key) == Some(b'?'))
            }
        }
    }

    /// From the header to the end of the last line that is part of the value.
    fn block_scalar_span(&self, lead: usize, limit: usize, indent: usize, value: &str) -> Range<usize> {
        let start = text::skip_trivia(self.source, lead);
        let header = block_header(&self.source[start..]);
        let has_content = value.bytes().any(|byte| byte != b'\n');
        let mut end = start + header.len();
        let mut line = text::next_line(self.source, end);
        while line < limit && text::line_end(self.source, line) <= limit {
            let line_end = text::line_end(self.source, line);
            if header.contains('+') || (has_content && line_end - line > indent) {
                end = line_end;
            }
            line = text::next_line(self.source, line_end);
        }
        start..end
    }

    fn scalar(&mut self, form: Form, span: Range<usize>, value: &str, anchor: Option<usize>) {
        let source = &self.source[span.clone()];
        let is_verbatim = match form {
            Form::Empty => true,
            Form::Plain => source == value,
            Form::BlockScalar => false,
            _ => source.get(1..source.len() - 1) == Some(value),
        };
        if let Some(parent) = self.open.last().filter(|_| form == Form::Plain && source == "<<") {
            let parent_row = &mut self.table.rows[parent.id];
            if parent_row.form().is_mapping() && parent.children % 2 == 0 {
                parent_row.mark_merge_key();
                self.table.shares_nodes = true;
            }
        }
        self.cursor = span.end;
        let id = match is_verbatim {
            true => self.table.push(form, span),
            false => self.table.push_decoded(form, span, value.to_owned()),
        };
        let size = Size { nodes: 1 + value.len() / BYTES_PER_NODE, depth: 0 };
        self.own_nodes += size.nodes;
        self.complete(id, anchor, size);
    }

    fn alias(&mut self, anchor: usize, span: Range<usize>) -> Result<()> {
        let Some(&(target, size)) = self.anchors.get(&anchor) else {
            let alias = &self.source[span.clone()];
            return Err(self.error(span.start, format!("the alias {alias} is inside its own anchor")));
        };
        if self.open.len() + size.depth > limits::NESTING.get() {
            return Err(self.error(span.start, too_deep()));
        }
        self.cursor = span.end;
        let id = self.table.push(Form::Alias, span);
        self.table.rows[id].set_link(target);
        self.table.shares_nodes = true;
        self.own_nodes += 1;
        self.aliased_nodes = self.aliased_nodes.saturating_add(size.nodes);
        self.complete(id, None, size);
        Ok(())
    }

    fn open(&mut self, form: Form, start: usize, anchor: Option<usize>) -> Result<()> {
        // The crate lets this pass on a document's first line.
        if form.is_block_collection()
            && text::margin(self.source, start).is_some_and(|margin| margin.contains('\t'))
        {
            return Err(
                self.error(start, "invalid YAML: this line is indented with a tab; indent with spaces")
            );
        }
        if self.open.len() >= limits::NESTING.get() {
            return Err(self.error(start, too_deep()));
        }
        self.cursor = start + usize::from(matches!(form, Form::FlowMapping | Form::FlowSequence));
        self.own_nodes += 1;
        let id = self.table.push(form, start..start);
        self.open.push(OpenCollection { id, anchor, children: 0, size: Size { nodes: 1, depth: 1 } });
        Ok(())
    }

    fn close(&mut self, bracket: Range<usize>) -> Result<()> {
        if let Some(OpenCollection { id, anchor, size, .. }) = self.open.pop() {
            if matches!(self.table.rows[id].form(), Form::FlowMapping | Form::FlowSequence) {
                self.cursor = bracket.end;
            }
            self.table.close(id, self.cursor);
            self.complete(id, anchor, size);
        }
        Ok(())
    }

    fn complete(&mut self, id: NodeId, anchor: Option<usize>, size: Size) {
        self.anchors.extend(anchor.map(|anchor| (anchor, (id, size))));
        if let Some(parent) = self.open.last_mut() {
            parent.children += 1;
            parent.size.nodes = parent.size.nodes.saturating_add(size.nodes);
            parent.size.depth = parent.size.depth.max(size.depth + 1);
        }
    }

    fn finish(mut self) -> Result<Table> {
        if self.table.rows.is_empty() {
            self.table.push(Form::Empty, self.source.len()..self.source.len());
        }
        let allowed = self.own_nodes.saturating_mul(limits::ALIAS_RATIO.get());
        if self.aliased_nodes > allowed.saturating_add(FREE_ALIASED_NODES) {
            let message = format!("aliases multiply this document: {}", limits::ALIAS_RATIO.exceeded());
            return Err(self.error(self.table.rows[0].start as usize, message));
        }
        Ok(self.table)
    }
}
