//! Writes new values in the style of the text around them.

use super::scalar::{self, Scalar};
use super::tree::Form;
use super::{Document, Key, Node, Value, layout, text};

/// Longer keys need the explicit `? key` form.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// A document's habits, which new text follows.
#[derive(Clone)]
pub struct Style<'a> {
    pub newline: &'static str,
    /// How much deeper than its key a mapping stands.
    pub step: usize,
    /// The same for a sequence.
    pub sequence_step: usize,
    pub json: Option<JsonStyle<'a>>,
}

#[derive(Clone, Copy)]
pub struct JsonStyle<'a> {
    /// One level of indentation.
    pub unit: &'a str,
    pub is_minified: bool,
}

impl<'a> Style<'a> {
    pub const BLOCK: Self = Self { newline: "\n", step: 2, sequence_step: 0, json: None };
    pub const JSON: Self = Self { json: Some(JsonStyle { unit: "  ", is_minified: false }), ..Self::BLOCK };

    /// Finding how lists are indented may take a look at every node, so it is done only `for_lists`.
    pub fn of(document: &'a Document, for_lists: bool) -> Self {
        let (tree, root) = (document.tree(), document.root_id());
        let text = tree.text.as_str();
        let step_before = |form: Form| {
            tree.form(root).is_block_collection().then_some(())?;
            let mut mappings = (root..tree.after(root)).filter(|&id| tree.form(id) == Form::BlockMapping);
            mappings.find_map(|mapping| {
                let (_, value) = tree.pairs(mapping).find(|&(_, value)| tree.form(value) == form)?;
                layout::indent_of(tree, value).checked_sub(layout::indent_of(tree, mapping))
            })
        };
        let json = document.is_json().then(|| {
            let outer = text::margin(text, tree.span(root).end - 1).map_or(0, str::len);
            let first_child = tree.children(root).next();
            let unit = first_child.and_then(|child| text::margin(text, tree.span(child).start)?.get(outer..));
            let mut mappings = (root..tree.after(root)).filter(|&id| tree.form(id) == Form::FlowMapping);
            let after_key = mappings.find_map(|id| Some(&text[tree.span(tree.children(id).next()?).end..]));
            let is_minified = after_key.is_some_and(|rest| !rest.starts_with(' ') && !rest.starts_with(": "));
            JsonStyle { unit: unit.unwrap_or("  "), is_minified }
        });
        Self {
            newline: text::newline_of(document.text()),
            step: step_before(Form::BlockMapping).unwrap_or(2).max(1),
            sequence_step: for_lists.then(|| step_before(Form::BlockSequence)).flatten().unwrap_or(0),
            json,
        }
    }

    /// What goes between the children of a flow collection: on lines of their own if there is a
    /// `margin`.
    pub fn flow_separator(&self, margin: Option<&str>) -> String {
        match margin {
            Some(margin) => format!(",{}{margin}", self.newline),
            None if self.json.is_some_and(|json| json.is_minified) => ",".into(),
            None => ", ".into(),
        }
    }
}

/// What a block value is written after.
#[derive(Clone, Copy, PartialEq)]
pub enum After {
    Colon,
    Dash,
    /// A dash with an anchor or a comment, after which a block collection needs a new line.
    DashAndMore,
}

pub struct Writer<'s> {
    pub out: String,
    pub(super) style: &'s Style<'s>,
    /// Whether the lines that will follow are safe from being read as a block scalar's content.
    pub may_end_in_block_scalar: bool,
}

impl<'s> Writer<'s> {
    pub fn new(style: &'s Style<'s>) -> Self {
        Self { out: String::with_capacity(64), style, may_end_in_block_scalar: true }
    }

    pub fn document(mut self, value: &Value) -> String {
        match value {
            Value::Mapping(entries) if self.style.json.is_none() && !entries.is_empty() => {
                self.entries(entries, 0)
            }
            Value::Sequence(items) if self.style.json.is_none() && !items.is_empty() => {
                self.block_children(items.iter().map(|item| (None, item)), 0);
            }
            _ => self.flow(value, Some("")),
        }
        self.out + self.style.newline
    }

    pub fn indent(&mut self, indent: usize) {
        (0..indent).for_each(|_| self.out.push(' '));
    }

    pub fn new_line(&mut self, indent: usize) {
        self.out.push_str(self.style.newline);
        self.indent(indent);
    }

    /// An entry, or without a key an item, of a block collection whose column the output is at.
    pub fn block_child(&mut self, key: Option<&Key>, value: &Value, indent: usize) {
        let comments = match (key, value) {
            (Some(Key { source: Some(source), .. }), _) => super::copy::comments_of_entry(*source),
            (None, Value::Copy(item)) => super::copy::comments_of_item(*item),
            _ => Default::default(),
        };
        self.comment_lines(comments.above, indent);
        if let Some(key) = key
            && self.key(key, false)
        {
            self.new_line(indent);
        }
        self.out.push(if key.is_some() { ':' } else { '-' });
        let after = if key.is_some() { After::Colon } else { After::Dash };
        self.commented_value(value, indent, after, comments.beside);
    }

    pub(super) fn comment_lines(&mut self, comments: &str, indent: usize) {
        for line in text::lines(comments) {
            self.out.push_str(line.trim_start());
            self.new_line(indent);
        }
    }

    /// A block value with `comment` on its first line, or else on its last.
    pub fn commented_value(&mut self, value: &Value, indent: usize, after: After, comment: &str) {
        let start = self.out.len();
        self.block_value(value, indent, after);
        if comment.is_empty() {
            return;
        }
        let first_line = &self.out[start..text::line_end(&self.out, start)];
        let opens_block =
            first_line.is_empty() || first_line.starts_with(" |") || first_line.starts_with(" >");
        let is_collection_item = after == After::Dash && text::has_break(&self.out[start..]);
        if opens_block {
            self.out.insert_str(start + first_line.len(), comment);
        } else if !is_collection_item {
            self.out.push_str(comment);
        }
    }

    /// What follows the `:` or `-` of a collection at `indent`.
    fn block_value(&mut self, value: &Value, indent: usize, after: After) {
        match value {
            Value::Copy(node) => self.copy_in_block(*node, indent, after),
            Value::Mapping(entries) if !entries.is_empty() => {
                let indent = self.open_block(indent, self.style.step, after);
                self.entries(entries, indent);
            }
            Value::Sequence(items) if !items.is_empty() => {
                let indent = self.open_block(indent, self.style.sequence_step, after);
                self.block_children(items.iter().map(|item| (None, item)), indent);
            }
            Value::String(text) if self.may_end_in_block_scalar && suits_literal_style(text) => {
                self.out.push_str(if text.ends_with('\n') { " |" } else { " |-" });
                for line in text.lines() {
                    self.new_line(if line.is_empty() { 0 } else { indent + self.style.step });
                    self.out.push_str(line);
                }
            }
            Value::String(text) => {
                self.out.push(' ');
                self.string(text, false);
            }
            _ => {
                self.out.push(' ');
                self.flow(value, None);
            }
        }
    }

    /// Moves to where a block collection's first child goes, and gives that column.
    pub(super) fn open_block(&mut self, indent: usize, step: usize, after: After) -> usize {
        let inner = indent + if after == After::Colon { step } else { 2 };
        match after {
            After::Dash => self.out.push(' '),
            After::Colon | After::DashAndMore => self.new_line(inner),
        }
        inner
    }

    pub fn entries(&mut self, entries: &[(Key, Value)], indent: usize) {
        self.block_children(entries.iter().map(|(key, value)| (Some(key), value)), indent);
    }

    fn block_children<'v>(
        &mut self,
        children: impl Iterator<Item = (Option<&'v Key<'v>>, &'v Value<'v>)>,
        indent: usize,
    ) {
        for (position, (key, value)) in children.enumerate() {
            if position > 0 {
                self.new_line(indent);
            }
            self.block_child(key, value, indent);
        }
    }

    /// Says whether it is so long, with its escapes, that it got a `? `.
    fn key(&mut self, key: &Key, in_flow: bool) -> bool {
        let start = self.out.len();
        let is_plain_or_quoted = |source: &Node| source.form() == Form::Plain || source.form().is_quoted();
        match key.source.filter(is_plain_or_quoted).filter(|_| self.style.json.is_none()) {
            Some(source) => self.copy_scalar(source, in_flow),
            None => self.string(&key.text, in_flow),
        }
        let is_explicit =
            self.out.len() - start > LONGEST_SIMPLE_KEY && !(in_flow && self.style.json.is_some());
        if is_explicit {
            self.out.insert_str(start, "? ");
        }
        is_explicit
    }

    /// Plain if that is safe, else double-quoted.
    pub fn string(&mut self, text: &str, in_flow: bool) {
        match self.style.json.is_none() && scalar::can_be_plain(text, in_flow) {
            true => self.out.push_str(text),
            false => scalar::push_double_quoted(&mut self.out, text),
        }
    }

    /// A string in the place of a scalar of the form `old`, whose quotes it keeps if it can.
    pub fn string_like(&mut self, text: &str, old: Form, in_flow: bool) {
        match old {
            Form::SingleQuoted if text.chars().all(scalar::is_printable) => {
                self.out.extend(["'", &text.replace('\'', "''"), "'"]);
            }
            Form::SingleQuoted | Form::DoubleQuoted => scalar::push_double_quoted(&mut self.out, text),
            _ => self.string(text, in_flow),
        }
    }

    pub(super) fn typed(&mut self, scalar: Scalar, in_flow: bool) {
        match scalar {
            Scalar::String(text) => self.string(text, in_flow),
            other => self.out.push_str(&other.to_json().to_string()),
        }
    }

    /// A value in flow style. JSON is spread over lines if the current one has a `margin`.
    pub fn flow(&mut self, value: &Value, margin: Option<&str>) {
        match value {
            Value::String(text) => self.string(text, true),
            Value::Literal(text) => self.out.push_str(text),
            Value::Mapping(entries) => {
                self.bracketed("{}", entries.iter().map(|(key, value)| (Some(key), value)), margin);
            }
            Value::Sequence(items) => self.bracketed("[]", items.iter().map(|item| (None, item)), margin),
            Value::Copy(node) if node.form().is_collection() => {
                if let Some(tag) = node.tree.tag(node.id).filter(|_| self.style.json.is_none()) {
                    self.out.extend([tag, " "]);
                }
                if node.is_mapping() {
                    self.flow(&Value::mapping(node.entries().map(|entry| (entry, entry.value))), margin);
                } else {
                    self.flow(&Value::sequence(node.items()), margin);
                }
            }
            Value::Copy(node) => self.copy_scalar(*node, true),
        }
    }

    fn bracketed<'v>(
        &mut self,
        brackets: &str,
        children: impl ExactSizeIterator<Item = (Option<&'v Key<'v>>, &'v Value<'v>)>,
        margin: Option<&str>,
    ) {
        let spread = margin.zip(self.style.json).filter(|_| children.len() > 0);
        let inner = spread.map(|(margin, json)| format!("{margin}{}", json.unit));
        let separator = self.style.flow_separator(inner.as_deref());
        self.out.push_str(&brackets[..1]);
        for (position, (key, value)) in children.enumerate() {
            match position {
                0 if inner.is_none() => {}
                0 => self.out.push_str(&separator[1..]),
                _ => self.out.push_str(&separator),
            }
            self.flow_child(key, value, inner.as_deref());
        }
        if let Some((margin, _)) = spread {
            self.out.extend([self.style.newline, margin]);
        }
        self.out.push_str(&brackets[1..]);
    }

    pub fn flow_child(&mut self, key: Option<&Key>, value: &Value, margin: Option<&str>) {
        if let Some(key) = key {
            self.key(key, true);
            self.out.push_str(if self.style.json.is_some_and(|json| json.is_minified) { ":" } else { ": " });
        }
        self.flow(value, margin);
    }
}

/// Text of several lines that `|` or `|-` gives back exactly.
fn suits_literal_style(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with(' '))
        && text.chars().all(|character| character == '\n' || scalar::is_printable(character))
}
