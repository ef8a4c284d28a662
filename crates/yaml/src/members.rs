//! Takes a list of documents apart, and puts it together again.
//!
//! A member starts as a view of the list's nodes, so nothing is copied or parsed twice. Its first
//! edit gives it a text of its own.

use std::borrow::Cow;
use std::ops::Range;

use super::document::Frame;
use super::edit::Editor;
use super::layout::{self, Child};
use super::tree::{Form, NodeId, Tree};
use super::{Change, Document, Result, Value, text};

impl Document {
    /// The items of the sequence under the root's `key`, each as a document, and the list that
    /// [`Change::Members`] puts them back into. That is this document, unless aliases had to be
    /// written out to make the items independent.
    pub fn members(&self, key: &str) -> Result<(Self, Vec<Self>)> {
        let Some(items) = self.root().get(key)?.filter(|items| items.is_sequence()) else {
            return Ok((self.clone(), Vec::new()));
        };
        let (tree, id) = (self.tree(), items.id);
        let is_own_value = tree.pairs(self.root_id()).any(|(_, value)| value == id);
        let is_compact = tree.form(id) == Form::BlockSequence
            && text::margin(tree.text.as_str(), tree.span(id).start).is_none();
        if !is_own_value || is_compact {
            return self.apply(&Change::set(Value::sequence(items.items())).at(&[key]))?.members(key);
        }
        let crossing = self.crossing_aliases(id);
        if !crossing.is_empty() {
            return self.written_out(&crossing)?.members(key);
        }
        let frame = frame_of(tree, id);
        let members = spans(tree, id).into_iter().map(|(child, span)| self.view(child.value, span, frame));
        Ok((self.clone(), members.collect()))
    }

    /// The aliases that lead into or out of an item of `sequence`.
    fn crossing_aliases(&self, sequence: NodeId) -> Vec<NodeId> {
        let (tree, root) = (self.tree(), self.root_id());
        if !tree.table.shares_nodes {
            return Vec::new();
        }
        let items: Vec<_> = tree.children(sequence).collect();
        let item_of = |id: NodeId| {
            (sequence..tree.after(sequence)).contains(&id).then(|| items.partition_point(|&item| item <= id))
        };
        let aliases = (root..tree.after(root)).filter(|&id| tree.form(id) == Form::Alias);
        aliases.filter(|&alias| item_of(alias) != item_of(tree.resolve(alias))).collect()
    }
}

fn frame_of(tree: &Tree, sequence: NodeId) -> Frame {
    match tree.form(sequence) {
        Form::BlockSequence => Frame::BlockItem(layout::indent_of(tree, sequence) as u32),
        _ => Frame::FlowItem,
    }
}

/// Each item's text. In block style these are whole lines with no gap between them, and the
/// comments above an item are its own.
fn spans(tree: &Tree, sequence: NodeId) -> Vec<(Child, Range<usize>)> {
    let (text, start) = (tree.text.as_str(), tree.span(sequence).start);
    let children = layout::children(tree, sequence);
    let Frame::BlockItem(indent) = frame_of(tree, sequence) else {
        return children.map(|child| (child, tree.outer_start(child.value)..child.end(tree))).collect();
    };
    let mut next = layout::comments_above(tree, sequence, start).start;
    children
        .map(|child| {
            let end = layout::extent_end(text, child.end(tree), indent as usize);
            (child, std::mem::replace(&mut next, end)..end)
        })
        .collect()
}

impl Editor<'_> {
    /// Gives a value to replace the sequence with if it is or becomes empty.
    pub(super) fn change_members<'v>(
        &mut self,
        id: NodeId,
        members: &'v [Document],
    ) -> Option<Cow<'v, Value<'v>>> {
        let (frame, old) = (frame_of(self.tree, id), spans(self.tree, id));
        let (Some((first, first_span)), Some((_, last_span)), false) =
            (old.first(), old.last(), members.is_empty())
        else {
            return Some(Cow::Owned(Value::sequence(members.iter().map(Document::root))));
        };
        let margin = text::margin(self.text, first.start(self.tree));
        if old.len() == members.len() {
            for ((child, span), member) in old.iter().zip(members) {
                if *member != self.document.view(child.value, span.clone(), frame) {
                    let is_final = span.end == self.text.len() && !text::ends_line(self.text);
                    self.splice(span.clone(), self.member_text(member, frame, margin, is_final).into_owned());
                }
            }
        } else {
            let separator =
                if frame == Frame::FlowItem { self.style.flow_separator(margin) } else { String::new() };
            let texts: Vec<_> =
                members.iter().map(|member| self.member_text(member, frame, margin, false)).collect();
            self.splice(first_span.start..last_span.end, texts.join(&separator));
        }
        None
    }

    /// `is_final` says that the list's text ends here, without a line break.
    fn member_text<'m>(
        &self,
        member: &'m Document,
        frame: Frame,
        margin: Option<&str>,
        is_final: bool,
    ) -> Cow<'m, str> {
        let is_whole = frame == Frame::FlowItem || is_final || text::ends_line(member.text());
        if member.frame == frame && is_whole {
            return member.text().into();
        }
        let mut writer = self.writer();
        match frame {
            Frame::BlockItem(indent) => {
                writer.indent(indent as usize);
                writer.out.extend(["- ", &member.body(indent as usize + 2, self.style.newline)]);
            }
            _ => writer.flow(&Value::Copy(member.root()), margin),
        }
        writer.out.into()
    }
}
