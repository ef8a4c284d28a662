//! Puts a new value in a node's place. The node's anchor and the comment on its line stay.

use super::Editor;
use crate::copy::terminating;
use crate::layout::{self, Slot};
use crate::tree::{Form, NodeId, block_header};
use crate::write::After;
use crate::{Value, scalar, text};

impl Editor<'_> {
    pub(super) fn replace(&mut self, id: NodeId, slot: Slot, value: &Value) {
        let in_flow = !matches!(slot, Slot::Block { .. });
        if self.replace_string(id, value, in_flow) {
            return;
        }
        if let Slot::BareBlockKey { .. } = slot {
            self.terminate_scalar(id - 1);
        }
        let mut span = self.tree.outer_start(id)..self.tree.span(id).end;
        let mut writer = self.writer();
        match slot {
            Slot::Block { indicator_end, indent, is_item } => {
                return self.replace_in_block(id, indicator_end, indent, is_item, value);
            }
            Slot::BareBlockKey { indent } => {
                // Terminating leaves an empty last line after a key that keeps its line breaks.
                let is_line_emptied = |key| self.tree.scalar_text(key).ends_with('\n');
                match self.tree.unterminated_scalar(id - 1).is_some_and(is_line_emptied) {
                    true => writer.indent(indent),
                    false => writer.new_line(indent),
                }
                writer.out.push_str(": ");
            }
            Slot::BareFlowKey { start } => {
                // After `? ` any key may take a value, even one of several lines or a lone tag.
                let is_explicit = text::has_marker(self.text, start, "?");
                span.start = start;
                let key = &self.text[span.clone()];
                // A space would make an indicator of a key that is `?` or `-`.
                let ends_in_sign = key.ends_with(['?', '-']) && self.tree.form(id - 1) == Form::Plain;
                let colon = if ends_in_sign { ": " } else { " : " };
                writer.out.extend([if is_explicit { "" } else { "? " }, key, colon]);
            }
            Slot::Flow if span.is_empty() => writer.out.push(' '),
            Slot::Flow => {}
        }
        writer.out.extend(self.tree.anchor(id).into_iter().flat_map(|anchor| [anchor, " "]));
        let closing_margin =
            self.tree.form(id).is_collection().then(|| text::margin(self.text, span.end - 1));
        writer.flow(value, closing_margin.flatten());
        if self.tree.form(id) == Form::Empty && self.text[span.end..].starts_with('#') {
            writer.out.push(' ');
        }
        self.splice(span, writer.out);
    }

    /// A string for a scalar: only the scalar's own bytes change, and its style stays.
    fn replace_string(&mut self, id: NodeId, value: &Value, in_flow: bool) -> bool {
        let (form, span) = (self.tree.form(id), self.tree.span(id));
        let new = match value {
            Value::String(text) => Some(&**text),
            Value::Copy(node) if form.is_quoted() => {
                node.text_if_string().filter(|text| node.form() != Form::Plain || !scalar::is_ambiguous(text))
            }
            _ => None,
        };
        let Some(new) = new.filter(|_| matches!(self.tree.tag(id), None | Some("!!str"))) else {
            return false;
        };
        if self.edit_within(id, new, in_flow) {
            return true;
        }
        match form {
            Form::Plain if new.contains('\n') && !in_flow => return false,
            Form::Plain | Form::SingleQuoted | Form::DoubleQuoted => {
                let mut writer = self.writer();
                writer.string_like(new, form, in_flow);
                self.splice(span, writer.out);
            }
            Form::BlockScalar if self.tree.unterminated_scalar(id).is_none() => {
                let old = self.tree.scalar_text(id);
                let (old_line, new_line) = (old.trim_end_matches('\n'), new.trim_end_matches('\n'));
                let is_one_line = |line: &str| {
                    !line.is_empty() && line.trim() == line && line.chars().all(scalar::is_printable)
                };
                let fits = is_one_line(old_line)
                    && is_one_line(new_line)
                    && old[old_line.len()..] == new[new_line.len()..];
                if !(fits && self.text[span.clone()].ends_with(old_line)) {
                    return false;
                }
                self.splice(span.end - old_line.len()..span.end, new_line.into());
            }
            _ => return false,
        }
        true
    }

    fn replace_in_block(
        &mut self,
        id: NodeId,
        indicator_end: usize,
        indent: usize,
        is_item: bool,
        value: &Value,
    ) {
        let (tree, text) = (self.tree, self.text);
        let (form, span) = (tree.form(id), tree.span(id));
        let end = text::line_end(text, span.end);
        let properties_end = tree.properties(id).map_or(indicator_end, |properties| properties.span().end);
        let comment = match (text::trailing_comment(text, properties_end), form) {
            ("", Form::BlockScalar) => {
                text::trailing_comment(text, span.start + block_header(tree.source(id)).len())
            }
            ("", Form::BlockMapping | Form::BlockSequence) => "",
            ("", _) => text::trailing_comment(text, span.end),
            (comment, _) => comment,
        };

        let mut writer = self.writer();
        writer.may_end_in_block_scalar =
            end < text.len() && layout::extent_end(text, end, indent) == text::next_line(text, end);
        writer.out.extend(tree.anchor(id).into_iter().flat_map(|anchor| [" ", anchor]));
        let after = match (is_item, writer.out.is_empty() && comment.is_empty()) {
            (false, _) => After::Colon,
            (true, true) => After::Dash,
            (true, false) => After::DashAndMore,
        };
        writer.commented_value(value, indent, after, comment);
        self.splice(indicator_end..end, writer.out);
    }

    /// Replaces a mapping with one of the same style, which needs no knowledge of its slot.
    pub(super) fn replace_in_place(&mut self, id: NodeId, value: &Value) {
        let mut span = self.tree.span(id);
        let mut writer = self.writer();
        writer.may_end_in_block_scalar = false;
        match value {
            Value::Mapping(entries) if self.tree.form(id) == Form::BlockMapping && !entries.is_empty() => {
                writer.entries(entries, layout::indent_of(self.tree, id));
                span.end = text::line_end(self.text, span.end);
            }
            _ => writer.flow(value, None),
        }
        self.splice(span, writer.out);
    }

    /// Makes it safe to write lines after a node that ends the text in a block scalar, unless
    /// that scalar is being replaced or removed anyway.
    pub(crate) fn terminate_scalar(&mut self, id: NodeId) {
        if let Some(scalar) = self.tree.unterminated_scalar(id)
            && !self.is_spliced(scalar)
        {
            let (span, text) = terminating(self.tree, scalar);
            self.splice(span, text);
        }
    }
}
