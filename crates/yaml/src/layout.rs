//! Where a collection's children lie in the text, with their dashes, colons and comments.

use std::ops::Range;

use super::text;
use super::tree::{Form, NodeId, Tree};

/// An entry of a mapping or an item of a sequence.
#[derive(Clone, Copy)]
pub struct Child {
    pub parent: NodeId,
    pub key: Option<NodeId>,
    pub value: NodeId,
    /// The value of the child before this one.
    previous: Option<NodeId>,
}

/// What stands before a value, which decides how another can be written there.
#[derive(Clone, Copy)]
pub enum Slot {
    /// After the `:` of a block mapping or the `-` of a block sequence at the column `indent`.
    Block {
        indicator_end: usize,
        indent: usize,
        is_item: bool,
    },
    /// After a `? key` that has no `:`.
    BareBlockKey {
        indent: usize,
    },
    Flow,
    /// After the `key` of `{key}`.
    BareFlowKey {
        start: usize,
    },
}

pub fn children(tree: &Tree, parent: NodeId) -> impl Iterator<Item = Child> {
    let is_mapping = tree.form(parent).is_mapping();
    let (mut nodes, mut previous) = (tree.children(parent), None);
    std::iter::from_fn(move || {
        let key = if is_mapping { Some(nodes.next()?) } else { None };
        let value = nodes.next()?;
        Some(Child { parent, key, value, previous: previous.replace(value) })
    })
}

/// The entry that is written with this key, if exactly one is.
#[inline]
pub fn sole_entry(tree: &Tree, parent: NodeId, wanted: &str) -> Option<Child> {
    let (mut found, mut previous) = (None, None);
    for (key, value) in tree.pairs(parent) {
        if tree.has_text(key, wanted)
            && (tree.is_merge_key(key)
                || found.replace(Child { parent, key: Some(key), value, previous }).is_some())
        {
            return None;
        }
        previous = Some(value);
    }
    found
}

/// The column of a block collection's keys or dashes.
pub fn indent_of(tree: &Tree, collection: NodeId) -> usize {
    text::column(tree.text.as_str(), tree.span(collection).start)
}

impl Child {
    /// The first byte of its key, `?` or `-`, or of its value in a flow sequence.
    pub fn start(self, tree: &Tree) -> usize {
        let (text, form) = (tree.text.as_str(), tree.form(self.parent));
        let has_brackets = matches!(form, Form::FlowMapping | Form::FlowSequence);
        let Some(previous) = self.previous else {
            return text::skip_trivia(text, tree.span(self.parent).start + usize::from(has_brackets));
        };
        let next = text::skip_trivia(text, tree.span(previous).end);
        if has_brackets { text::skip_trivia(text, next + 1) } else { next }
    }

    pub fn end(self, tree: &Tree) -> usize {
        tree.span(self.value).end
    }

    pub fn slot(self, tree: &Tree) -> Slot {
        let (text, form) = (tree.text.as_str(), tree.form(self.parent));
        let indent = || indent_of(tree, self.parent);
        let colon = self.key.map(|key| text::skip_trivia(text, tree.span(key).end));
        let colon = colon.filter(|&colon| colon < self.end(tree) && text.as_bytes()[colon] == b':');
        match (form, colon) {
            (Form::BlockSequence, _) => {
                Slot::Block { indicator_end: self.start(tree) + 1, indent: indent(), is_item: true }
            }
            (Form::BlockMapping, Some(colon)) => {
                Slot::Block { indicator_end: colon + 1, indent: indent(), is_item: false }
            }
            (Form::BlockMapping, None) => Slot::BareBlockKey { indent: indent() },
            (Form::FlowSequence, _) | (_, Some(_)) => Slot::Flow,
            (_, None) => Slot::BareFlowKey { start: self.start(tree) },
        }
    }
}

/// The start of the line after a child that ends at `end`, in a block collection at `indent`.
/// Comments that follow it at a deeper indentation still belong to the child. What comes after
/// this place cannot be taken for the content of a block scalar that is written before it.
pub fn extent_end(text: &str, end: usize, indent: usize) -> usize {
    let mut extent = text::next_line(text, end);
    let mut line = extent;
    while line < text.len() {
        let token = text::skip_blanks(text, line);
        let is_comment = text[token..].starts_with('#');
        if !is_comment && !text::is_boundary(text, token) {
            break;
        }
        let is_deeper = token - line > indent || text[line..token].contains('\t');
        line = text::next_line(text, token);
        match (is_deeper, is_comment) {
            (true, _) => extent = line,
            (false, true) => break,
            (false, false) => {}
        }
    }
    extent
}

/// The comment lines directly above the line on which `node` begins, at `start`.
pub fn comments_above(tree: &Tree, node: NodeId, start: usize) -> Range<usize> {
    let text = tree.text.as_str();
    let previous_leaf = (0..node).rev().find(|&id| !tree.form(id).is_collection());
    let floor = previous_leaf.map_or(0, |leaf| tree.span(leaf).end);
    let end = text::line_start(text, start);
    let mut top = end;
    while top > floor {
        let break_length = if text[..top].ends_with("\r\n") { 2 } else { 1 };
        let above = text::line_start(text, top - break_length);
        if above < floor || !text[text::skip_blanks(text, above)..].starts_with('#') {
            break;
        }
        top = above;
    }
    top..end
}
