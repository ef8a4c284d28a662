//! One YAML document: its text, and its nodes once somebody asks for them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::edit::Editor;
use super::sharing::Sharing;
use super::text::{self, Text};
use super::tree::{Form, NodeId, Tree};
use super::write::{Style, Writer};
use super::{Change, Node, Result, Value};
use crate::limits;

#[derive(Clone)]
pub struct Document {
    unit: Arc<Unit>,
    pub(super) frame: Frame,
    /// Set while the document is still a part of the list that it was read with.
    view: Option<View>,
}

/// A document's text without its nodes: enough to put another between its markers.
pub struct Envelope(Text);

impl Envelope {
    pub fn text(&self) -> &str {
        self.0.as_str()
    }
}

struct Unit {
    text: Text,
    tree: OnceLock<Tree>,
}

/// What surrounds the root node in a document's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    /// Comments, directives and the markers `---` and `...`.
    Stream,
    /// The comments above an item of a block sequence, and its dash at this column.
    BlockItem(u32),
    /// Nothing.
    FlowItem,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct View {
    root: u32,
    start: u32,
    end: u32,
}

/// The very same document, with no edit between them.
impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.unit, &other.unit) && self.view == other.view
    }
}

impl Document {
    pub(super) fn parse(text: Text) -> Result<Self> {
        Self::parsed(text, Frame::Stream)
    }

    /// A new document in block style.
    pub fn new(value: &Value) -> Result<Self> {
        Self::parse(Text::new(Writer::new(&Style::BLOCK).document(value)))
    }

    /// A new document that holds a copy of `node`.
    pub fn of_node(node: Node) -> Result<Self> {
        match node.is_mapping() {
            true => Self::new(&Value::mapping(node.unique_entries()?.map(|entry| (entry, entry.value)))),
            false => Self::new(&Value::Copy(node)),
        }
    }

    /// A new document in indented JSON.
    pub fn new_json(value: &Value) -> Result<Self> {
        Self::parse(Text::new(Writer::new(&Style::JSON).document(value)))
    }

    fn parsed(text: Text, frame: Frame) -> Result<Self> {
        Ok(Self::of_tree(Tree::parse(text)?.compact(), frame))
    }

    pub(super) fn of_tree(tree: Tree, frame: Frame) -> Self {
        Self { unit: Arc::new(Unit { text: tree.text.clone(), tree: tree.into() }), frame, view: None }
    }

    /// One of this document's nodes as a document to read, with its true line numbers.
    pub fn part(&self, node: Node) -> Self {
        self.view(node.id, node.tree.span(node.id), Frame::FlowItem)
    }

    pub(super) fn view(&self, root: NodeId, span: Range<usize>, frame: Frame) -> Self {
        let view = View { root: root as u32, start: span.start as u32, end: span.end as u32 };
        Self { unit: self.unit.clone(), frame, view: Some(view) }
    }

    #[inline]
    pub(super) fn tree(&self) -> &Tree {
        self.unit.tree.get_or_init(|| {
            Tree::parse(self.unit.text.clone())
                .expect("an edit that is not checked at once writes valid YAML")
                .compact()
        })
    }

    #[inline]
    pub(super) fn root_id(&self) -> NodeId {
        match (self.view, self.frame) {
            (Some(view), _) => view.root as usize,
            (None, Frame::BlockItem(_)) => 1,
            (None, _) => 0,
        }
    }

    /// Where [`Document::text`] lies in the text of the tree.
    pub(super) fn span(&self) -> Range<usize> {
        match self.view {
            Some(view) => view.start as usize..view.end as usize,
            None => 0..self.unit.text.as_str().len(),
        }
    }

    #[inline]
    pub fn root(&self) -> Node<'_> {
        Node::new(self.tree(), self.root_id())
    }

    pub fn text(&self) -> &str {
        self.unit.text.get(self.span())
    }

    /// Whether this text could stand where the other's does, as an edited version's can.
    pub fn fits_place_of(&self, other: &Self) -> bool {
        self.frame == other.frame && (self.frame == Frame::FlowItem || text::ends_line(self.text()))
    }

    pub fn envelope(&self) -> Envelope {
        Envelope(self.unit.text.slice(self.span()))
    }

    /// Whether the document is written as JSON is, so that edits must be too.
    pub fn is_json(&self) -> bool {
        let (tree, root) = (self.tree(), self.root_id());
        match (tree.form(root), tree.children(root).next()) {
            (Form::FlowMapping, Some(first_key)) => tree.form(first_key) == Form::DoubleQuoted,
            (Form::FlowMapping | Form::FlowSequence, _) => {
                serde_json::from_str::<serde::de::IgnoredAny>(tree.source(root)).is_ok()
            }
            _ => false,
        }
    }

    /// The document with `change` made to its root, and every other byte as it was.
    pub fn apply(&self, change: &Change) -> Result<Self> {
        let sharing = Sharing::of(self, change);
        if !sharing.to_write_out.is_empty() {
            return self.written_out(&sharing.to_write_out)?.apply(change);
        }
        let depth_of_strings = change.depth_of_strings();
        let mut editor = Editor::new(self, &sharing, depth_of_strings.is_none());
        editor.change_root(change)?;
        let text = self.successor(editor.finish());
        // Only new strings in ordinary YAML are simple enough to be trusted unread.
        let levels = limits::NESTING.get().saturating_sub(1);
        let is_shallow = depth_of_strings.is_some_and(|depth| depth + 1 < levels);
        if !self.tree().is_ordinary || (!is_shallow && change.needs_checking(levels)) {
            return Self::parsed(text, self.frame);
        }
        Ok(Self { unit: Arc::new(Unit { text, tree: OnceLock::new() }), frame: self.frame, view: None })
    }

    /// With a new text for each of these keys, which are scalars of this document. An entry keeps its
    /// place and its comments, and changes wherever an alias repeats it.
    pub fn with_keys(&self, renamed: &[(Node, &str)]) -> Result<Self> {
        let sharing = Sharing::default();
        let mut editor = Editor::new(self, &sharing, false);
        for (place, &(key, text)) in renamed.iter().enumerate() {
            if renamed[..place].iter().all(|(earlier, _)| *earlier != key) {
                let mut writer = editor.writer();
                writer.string_like(text, key.form(), true);
                let written = writer.out;
                editor.splice(self.tree().span(key.id), written);
            }
        }
        self.finish_checked(editor)
    }

    /// The same data, with these aliases, and the merge keys of these mappings, written out.
    pub(super) fn written_out(&self, nodes: &[NodeId]) -> Result<Self> {
        let sharing = Sharing::default();
        let mut editor = Editor::new(self, &sharing, true);
        editor.write_out(self.root_id(), nodes);
        self.finish_checked(editor)
    }

    /// The editor's result, parsed at once.
    pub(super) fn finish_checked(&self, editor: Editor) -> Result<Self> {
        Self::parsed(self.successor(editor.finish()), self.frame)
    }

    fn successor(&self, text: String) -> Text {
        self.unit.text.successor(self.span().start, text)
    }

    /// A copy that stands alone: at the margin, with its comments and without markers.
    pub fn detached(&self) -> Result<Self> {
        if self.is_bare() {
            return Ok(self.clone());
        }
        Self::parse(self.successor(self.body(0, text::newline_of(self.text()))))
    }

    /// Whether the text is nothing but whole lines of content and comments.
    pub(super) fn is_bare(&self) -> bool {
        let text = self.text();
        self.frame == Frame::Stream && text::ends_line(text) && super::stream::markers(text).next().is_none()
    }
}
