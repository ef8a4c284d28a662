//! Copies text to another place and indentation, with its comments.
//!
//! A copied node loses its anchors and has its aliases written out, so it means the same anywhere.
//! A whole document keeps them, because it takes all its anchors along.

use std::borrow::Cow;
use std::ops::Range;

use super::scalar::{self, Scalar};
use super::tree::{Form, NodeId, Tree, block_header};
use super::write::{After, Style, Writer};
use super::{Document, Node, Value, layout, stream, text};

/// The comments that belong to an entry or item.
#[derive(Default)]
pub struct Comments<'a> {
    /// Whole lines.
    pub above: &'a str,
    /// With the blanks before it.
    pub beside: &'a str,
}

pub fn comments_of_entry(key: Node<'_>) -> Comments<'_> {
    let (tree, span) = (key.tree, key.tree.span(key.id));
    let text = tree.text.as_str();
    let colon = text::skip_blanks(text, span.end);
    if !text[colon..].starts_with(':') || tree.properties(key.id).is_some() {
        return Comments::default();
    }
    let beside = match text::trailing_comment(text, colon + 1) {
        "" => comment_after(tree, tree.after(key.id)),
        comment => comment,
    };
    Comments { above: comments_if_first(tree, key.id, span.start), beside }
}

pub fn comments_of_item(item: Node<'_>) -> Comments<'_> {
    let tree = item.tree;
    let before = tree.text.as_str()[..tree.outer_start(item.id)].trim_end_matches(' ');
    let above = before.strip_suffix('-').map_or("", |rest| comments_if_first(tree, item.id, rest.len()));
    Comments { above, beside: comment_after(tree, item.id) }
}

/// The comments above `start`, if nothing precedes it on its line.
fn comments_if_first(tree: &Tree, node: NodeId, start: usize) -> &str {
    match text::margin(tree.text.as_str(), start) {
        Some(_) => tree.text.get(layout::comments_above(tree, node, start)),
        None => "",
    }
}

/// A block collection's last comment is its last child's, and is copied with its text.
fn comment_after(tree: &Tree, id: NodeId) -> &str {
    match tree.form(id).is_block_collection() {
        true => "",
        false => text::trailing_comment(tree.text.as_str(), tree.span(id).end),
    }
}

impl Writer<'_> {
    /// What follows the `:` or `-` of a collection at `indent`.
    pub(super) fn copy_in_block(&mut self, node: Node, indent: usize, mut after: After) {
        let (tree, id, form) = (node.tree, node.id, node.form());
        let (text, start) = (tree.text.as_str(), tree.span(id).start);
        if let Some(tag) = tree.tag(id).filter(|_| form.is_collection() || form == Form::BlockScalar) {
            self.out.extend([" ", tag]);
            after = if after == After::Dash { After::DashAndMore } else { after };
        }
        match form {
            Form::BlockMapping | Form::BlockSequence => {
                let step = if node.is_mapping() { self.style.step } else { self.style.sequence_step };
                let inner = self.open_block(indent, step, after);
                self.comment_lines(comments_if_first(tree, id, start), inner);
                let source = self.self_contained(tree, id);
                self.shifted(&source, text::column(text, start), inner);
                if tree.final_block_scalar(id).is_none() {
                    self.out.push_str(text::trailing_comment(text, tree.span(id).end));
                }
            }
            Form::FlowMapping | Form::FlowSequence => {
                let source = self.self_contained(tree, id);
                let outer = text::lines(&source).skip(1).map(text::indentation).min();
                self.out.push(' ');
                self.shifted(&source, outer.unwrap_or(0), indent + self.style.step);
            }
            Form::FlowPair => {
                self.out.push(' ');
                self.flow(&Value::Copy(node), None);
            }
            Form::BlockScalar if self.may_end_with(tree, id) && has_own_indentation(tree, id) => {
                let source = tree.source(id);
                let content = text::lines(source).skip(1).find(|line| !line.trim_matches(' ').is_empty());
                self.out.push(' ');
                self.shifted(source, content.map_or(0, text::indentation), indent + self.style.step);
            }
            Form::Empty if node.is_null() => {}
            _ => {
                self.out.push(' ');
                self.copy_scalar(node, false);
            }
        }
    }

    /// On one line: as it is written if it can be, else by its meaning.
    pub(super) fn copy_scalar(&mut self, node: Node, in_flow: bool) {
        let (source, form) = (node.tree.source(node.id), node.form());
        let is_portable = match form {
            Form::Plain => scalar::stays_plain(source, in_flow),
            _ => form.is_quoted(),
        };
        let has_own_tag = node.tree.tag(node.id).filter(|tag| *tag != "!!str" && *tag != "!");
        if let Some(tag) = has_own_tag.filter(|_| self.style.json.is_none() && form != Form::BlockScalar) {
            self.out.extend([tag, " "]);
        } else if node.tree.tag(node.id).is_some() || self.style.json.is_some() {
            let is_json_number = self.style.json.is_some()
                && form == Form::Plain
                && source.parse::<serde_json::Number>().is_ok();
            return match node.scalar().unwrap_or(Scalar::Null) {
                Scalar::Integer(_) | Scalar::Float(_) if is_json_number => self.out.push_str(source),
                scalar => self.typed(scalar, in_flow),
            };
        }
        match is_portable && !text::has_break(source) {
            true => self.out.push_str(source),
            false => self.typed(node.scalar().unwrap_or(Scalar::Null), in_flow),
        }
    }

    /// Whether a block scalar keeps its value with the lines that will follow it.
    fn may_end_with(&self, tree: &Tree, scalar: NodeId) -> bool {
        self.may_end_in_block_scalar
            && !block_header(tree.source(scalar)).contains('+')
            && tree.unterminated_scalar(scalar).is_none()
    }

    /// A collection's text, with nothing left in it that depends on the text around it.
    fn self_contained(&self, tree: &Tree, collection: NodeId) -> String {
        let (text, span) = (tree.text.as_str(), tree.span(collection));
        let endangered = tree.final_block_scalar(collection).filter(|&last| !self.may_end_with(tree, last));
        let mut copy = Writer::new(&Style::BLOCK);
        let mut copied = span.start;
        for id in collection + 1..tree.after(collection) {
            if let Some(anchor) = tree.properties(id).and_then(|properties| properties.anchor.clone()) {
                copy.out.push_str(&text[copied..anchor.start]);
                copied = text::skip_blanks(text, anchor.end).min(span.end);
                if tree.form(id) == Form::Empty && tree.tag(id).is_none() {
                    copy.out.push_str("null");
                    copied = anchor.end;
                } else if text::is_boundary(text, copied) {
                    copy.out.truncate(copy.out.trim_end_matches(' ').len());
                }
            }
            if tree.form(id) == Form::Alias || endangered == Some(id) {
                copy.out.push_str(&text[copied..tree.span(id).start]);
                copy.flow(&Value::Copy(Node::new(tree, id)), None);
                copied = tree.span(id).end;
            }
        }
        copy.out + &text[copied..span.end]
    }

    /// Writes `source` with its later lines moved from the column `from` to the column `to`.
    pub(super) fn shifted(&mut self, source: &str, from: usize, to: usize) {
        for (position, line) in text::lines(source).enumerate() {
            let content = if position == 0 { line } else { &line[text::indentation(line).min(from)..] };
            if position > 0 {
                self.new_line(if content.is_empty() { 0 } else { to });
            }
            self.out.push_str(content);
        }
    }
}

/// Whether a block scalar's lines alone tell its indentation.
fn has_own_indentation(tree: &Tree, scalar: NodeId) -> bool {
    let source = tree.source(scalar);
    text::has_break(source) && !block_header(source).contains(|c: char| c.is_ascii_digit())
}

impl Document {
    /// The comments and content as whole lines, without markers or dash. The first line is not
    /// indented; the others are at `indent`.
    pub(super) fn body(&self, indent: usize, newline: &'static str) -> String {
        let (tree, root, span) = (self.tree(), self.root_id(), self.span());
        let text = tree.text.as_str();
        let (start, root_end) = (tree.outer_start(root), tree.span(root).end);
        let end = stream::markers(&text[root_end..span.end]).next().map_or(span.end, |at| root_end + at);

        let style = Style { newline, ..Style::BLOCK };
        let mut writer = Writer::new(&style);
        let head = &text[span.start..text::line_start(text, start).max(span.start)];
        for line in text::lines(head).filter(|line| !line.starts_with('%')) {
            match line.find('#') {
                Some(comment) => writer.comment_lines(&line[comment..], indent),
                None if line.trim().is_empty() && !writer.out.is_empty() => {
                    writer.out.truncate(writer.out.len() - indent);
                    writer.new_line(indent);
                }
                None => {}
            }
        }

        let mut content = Cow::Borrowed(&text[start..end]);
        if let Some(scalar) = tree.unterminated_scalar(root) {
            let (span, text) = terminating(tree, scalar);
            content.to_mut().replace_range(span.start - start..span.end - start, &text);
        }
        let column = match tree.form(root).is_block_collection() {
            true => layout::indent_of(tree, root),
            false => text::margin(text, root_end.saturating_sub(1)).map_or(0, str::len),
        };
        // At the margin, a key such as `--- a` would become a marker.
        let is_marker = |line: &str| {
            let start = text::skip_blanks(line, 0).min(column);
            text::has_marker(line, start, "---") || text::has_marker(line, start, "...")
        };
        let inset = usize::from(indent == 0 && column > 0 && text::lines(&content).any(is_marker));
        writer.indent(inset);
        writer.shifted(&content, column, indent + inset);
        writer.out + newline
    }
}

/// The splice that gives an unterminated block scalar the same value once more lines follow.
pub fn terminating(tree: &Tree, scalar: NodeId) -> (Range<usize>, String) {
    let (span, header) = (tree.span(scalar), block_header(tree.source(scalar)));
    if tree.scalar_text(scalar).ends_with('\n') {
        // It keeps its blank lines, and the text ends in the spaces of one more.
        return (text::line_start(tree.text.as_str(), span.end)..span.end, String::new());
    }
    (span.start..span.start + header.len(), header.replace('+', "") + "-")
}
