//! The flat table of one document's nodes, in document order.

use std::ops::Range;

use super::text::{BYTE_ORDER_MARK, Text, line_start};
use super::{Error, Result, events, json_comments, scanner};

pub type NodeId = usize;

/// Tables of fewer rows are copied to their exact size.
const SMALL_TABLE: usize = 1 << 12;

/// How a node is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The null that is written as nothing. Its span is empty and follows its `:` or `-`.
    Empty,
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// Literal or folded. The span runs from the `|` or `>` to the end of the last line.
    BlockScalar,
    Alias,
    /// This and the following are the collections.
    BlockMapping,
    FlowMapping,
    /// The mapping without braces in `[key: value]`.
    FlowPair,
    BlockSequence,
    FlowSequence,
}

impl Form {
    /// In the order of their discriminants, and filled up so that four bits are always an index.
    const ALL: [Self; 16] = [
        Self::Empty,
        Self::Plain,
        Self::SingleQuoted,
        Self::DoubleQuoted,
        Self::BlockScalar,
        Self::Alias,
        Self::BlockMapping,
        Self::FlowMapping,
        Self::FlowPair,
        Self::BlockSequence,
        Self::FlowSequence,
        Self::Empty,
        Self::Empty,
        Self::Empty,
        Self::Empty,
        Self::Empty,
    ];

    #[inline]
    pub fn is_mapping(self) -> bool {
        matches!(self, Self::BlockMapping | Self::FlowMapping | Self::FlowPair)
    }

    #[inline]
    pub fn is_sequence(self) -> bool {
        matches!(self, Self::BlockSequence | Self::FlowSequence)
    }

    #[inline]
    pub fn is_collection(self) -> bool {
        self as u8 >= Self::BlockMapping as u8
    }

    pub fn is_block_collection(self) -> bool {
        matches!(self, Self::BlockMapping | Self::BlockSequence)
    }

    pub fn is_quoted(self) -> bool {
        matches!(self, Self::SingleQuoted | Self::DoubleQuoted)
    }
}

/// One node. A collection is followed by its children; a mapping's alternate key and value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// The span leaves out the node's anchor and tag, and any comment after it.
    pub start: u32,
    pub end: u32,
    /// The link, two flags and the form, from the high bits down. The table is most of the memory
    /// that a run takes, so they share one word.
    bits: u32,
}

impl Row {
    const FORM: u32 = 0xf;
    const HAS_PROPERTIES: u32 = 0x10;
    const HAS_MERGE_KEY: u32 = 0x20;
    const LINK_SHIFT: u32 = 6;
    /// A link must be able to name the place after the last node.
    pub const MOST: usize = (u32::MAX >> Self::LINK_SHIFT) as usize;

    #[inline]
    pub fn form(self) -> Form {
        Form::ALL[(self.bits & Self::FORM) as usize]
    }

    #[inline]
    pub fn has_form(self, form: Form) -> bool {
        self.bits & Self::FORM == form as u32
    }

    /// For a collection, the node after its last descendant. For an alias, its anchor's node. For
    /// a scalar, 0 if its text stands in the source as it is, else 1 + its place in `decoded`.
    #[inline]
    fn link(self) -> usize {
        (self.bits >> Self::LINK_SHIFT) as usize
    }

    /// Where the text of a plain or double-quoted scalar stands in the source, if it does so as it is.
    #[inline(always)]
    pub fn literal_span(self) -> Option<Range<usize>> {
        let (start, end) = (self.start as usize, self.end as usize);
        if self.bits == Form::Plain as u32 {
            return Some(start..end);
        }
        (self.bits == Form::DoubleQuoted as u32).then(|| start + 1..end - 1)
    }

    /// Once only.
    #[inline]
    pub fn set_link(&mut self, link: usize) {
        self.bits |= (link as u32) << Self::LINK_SHIFT;
    }

    pub fn mark_merge_key(&mut self) {
        self.bits |= Self::HAS_MERGE_KEY;
    }
}

/// A node's anchor and tag, each with its `&` or `!`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Properties {
    pub node: NodeId,
    pub anchor: Option<Range<usize>>,
    pub tag: Option<Range<usize>>,
}

impl Properties {
    pub fn span(&self) -> Range<usize> {
        let spans = || self.anchor.iter().chain(&self.tag);
        spans().map(|span| span.start).min().unwrap_or(0)..spans().map(|span| span.end).max().unwrap_or(0)
    }
}

/// What a parser finds. The crate and the scanner give equal tables for equal text.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub rows: Vec<Row>,
    pub decoded: Vec<String>,
    /// In the order of their nodes.
    pub properties: Vec<Properties>,
    /// Whether there is any alias or merge key.
    pub shares_nodes: bool,
}

impl Table {
    #[inline]
    pub fn push(&mut self, form: Form, span: Range<usize>) -> NodeId {
        let (start, end) = (span.start as u32, span.end as u32);
        self.rows.push(Row { start, end, bits: form as u32 });
        self.rows.len() - 1
    }

    /// Adds a scalar whose text had to be decoded.
    pub fn push_decoded(&mut self, form: Form, span: Range<usize>, text: String) -> NodeId {
        let id = self.push(form, span);
        self.decoded.push(text);
        self.rows[id].set_link(self.decoded.len());
        id
    }

    /// For the node that was pushed last.
    pub fn add_properties(&mut self, properties: Properties) {
        self.rows[properties.node].bits |= Row::HAS_PROPERTIES;
        self.properties.push(properties);
    }

    /// Ends a collection after the nodes pushed so far.
    #[inline]
    pub fn close(&mut self, id: NodeId, end: usize) {
        let after = self.rows.len();
        self.rows[id].set_link(after);
        self.rows[id].end = end as u32;
    }
}

pub struct Tree {
    pub text: Text,
    pub table: Table,
    /// Whether the scanner could read it.
    pub is_ordinary: bool,
}

impl Tree {
    /// Parses one document. Text without any gives a single empty node.
    pub fn parse(text: Text) -> Result<Self> {
        let scanned = scanner::scan(text.as_str());
        let is_ordinary = scanned.is_some();
        let parsed = scanned.map_or_else(|| events::parse(&text), Ok);
        json_comments::refuse(&text, parsed.as_ref().ok())?;
        let table = parsed?;
        if table.rows.len() > Row::MOST {
            return Err(Error::new(format!(
                "the document has more than {} nodes; split it into several",
                Row::MOST
            )));
        }
        let tree = Self { text, table, is_ordinary };
        if !is_ordinary {
            tree.refuse_inner_mark()?;
        }
        Ok(tree)
    }

    /// YAML allows a byte order mark before a later document's first key. But kubectl then drops that document,
    /// and the key would seem to be indented.
    fn refuse_inner_mark(&self) -> Result<()> {
        let (source, start) = (self.text.as_str(), self.span(0).start);
        if self.form(0).is_block_collection()
            && source[line_start(source, start)..start].contains(BYTE_ORDER_MARK)
        {
            let message = "a byte order mark stands here, as when files are joined; remove it";
            return Err(Error::new(message).on_line(self.text.line_number(start)));
        }
        Ok(())
    }

    /// For a tree that will be kept.
    pub fn compact(mut self) -> Self {
        // An allocator may leave a vector that is only shrunk in its large block.
        if self.table.rows.len() < SMALL_TABLE {
            self.table.rows = self.table.rows.clone();
        }
        self
    }

    #[inline]
    pub fn form(&self, id: NodeId) -> Form {
        self.table.rows[id].form()
    }

    #[inline]
    pub fn span(&self, id: NodeId) -> Range<usize> {
        let row = &self.table.rows[id];
        row.start as usize..row.end as usize
    }

    /// The node as it is written.
    pub fn source(&self, id: NodeId) -> &str {
        self.text.get(self.span(id))
    }

    /// A scalar's text, without quotes and escapes.
    #[inline(always)]
    pub fn scalar_text(&self, id: NodeId) -> &str {
        let (row, span) = (&self.table.rows[id], self.span(id));
        match row.link() {
            0 if row.form().is_quoted() => self.text.get(span.start + 1..span.end - 1),
            0 => self.text.get(span),
            place => &self.table.decoded[place - 1],
        }
    }

    /// Whether this is a scalar with that text. Most keys are told apart by their length alone.
    #[inline(always)]
    pub fn has_text(&self, id: NodeId, text: &str) -> bool {
        match self.table.rows[id].literal_span() {
            Some(span) => span.len() == text.len() && self.text.bytes(span) == text.as_bytes(),
            None => self.text_of_scalar(id) == Some(text),
        }
    }

    /// The text of a scalar, or of an alias of one.
    #[inline(always)]
    pub fn bytes_of_scalar(&self, id: NodeId) -> Option<&[u8]> {
        match self.table.rows[id].literal_span() {
            Some(span) => Some(self.text.bytes(span)),
            None => self.text_of_scalar(id).map(str::as_bytes),
        }
    }

    #[inline(never)]
    fn text_of_scalar(&self, id: NodeId) -> Option<&str> {
        let id = self.resolve(id);
        (!self.form(id).is_collection()).then(|| self.scalar_text(id))
    }

    /// The node that follows `id` and all its descendants.
    #[inline]
    pub fn after(&self, id: NodeId) -> NodeId {
        let row = &self.table.rows[id];
        if row.bits & Row::FORM >= Form::BlockMapping as u32 { row.link() } else { id + 1 }
    }

    #[inline]
    pub fn resolve(&self, id: NodeId) -> NodeId {
        let row = &self.table.rows[id];
        if row.has_form(Form::Alias) { row.link() } else { id }
    }

    #[inline]
    pub fn children(&self, id: NodeId) -> Children<'_> {
        Children { tree: self, next: id + 1, end: self.after(id) }
    }

    /// A mapping's keys and values as they are written, merge keys included.
    #[inline]
    pub fn pairs(&self, id: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        let mut children = self.children(id);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    #[inline]
    pub fn properties(&self, id: NodeId) -> Option<&Properties> {
        if self.table.rows[id].bits & Row::HAS_PROPERTIES == 0 {
            return None;
        }
        let all = &self.table.properties;
        all.get(all.partition_point(|properties| properties.node < id))
    }

    pub fn anchor(&self, id: NodeId) -> Option<&str> {
        Some(self.text.get(self.properties(id)?.anchor.clone()?))
    }

    pub fn tag(&self, id: NodeId) -> Option<&str> {
        Some(self.text.get(self.properties(id)?.tag.clone()?))
    }

    /// Where the node begins, its anchor and tag included.
    pub fn outer_start(&self, id: NodeId) -> usize {
        self.properties(id).map_or(self.span(id).start, |properties| properties.span().start)
    }

    #[inline]
    pub fn has_merge_key(&self, id: NodeId) -> bool {
        self.table.rows[id].bits & Row::HAS_MERGE_KEY != 0
    }

    #[inline]
    pub fn is_merge_key(&self, id: NodeId) -> bool {
        self.table.shares_nodes
            && self.form(id) == Form::Plain
            && self.source(id) == "<<"
            && self.tag(id) != Some("!!str")
    }

    /// The block scalar that ends the node, if one does.
    pub fn final_block_scalar(&self, id: NodeId) -> Option<NodeId> {
        // The empty value of a bare `? key` takes no room after it.
        let last = (id..self.after(id)).rev().take(2).find(|&last| self.form(last) != Form::Empty);
        last.filter(|&last| self.form(last) == Form::BlockScalar && self.span(last).end == self.span(id).end)
    }

    /// The block scalar that ends both the node and a text without a final line break. It would
    /// gain a line break if anything were written after it.
    pub fn unterminated_scalar(&self, id: NodeId) -> Option<NodeId> {
        let at_end = |&scalar: &NodeId| self.span(scalar).end == self.text.as_str().len();
        let strips = |&scalar: &NodeId| block_header(self.source(scalar)).contains('-');
        self.final_block_scalar(id).filter(at_end).filter(|scalar| !strips(scalar))
    }
}

/// The `|`, `>-` or `|2+` that a block scalar's source begins with.
pub fn block_header(source: &str) -> &str {
    let is_indicator = |byte: &u8| matches!(byte, b'+' | b'-' | b'1'..=b'9');
    &source[..1 + source.bytes().skip(1).take_while(is_indicator).count()]
}

pub struct Children<'a> {
    tree: &'a Tree,
    next: NodeId,
    end: NodeId,
}

impl Iterator for Children<'_> {
    type Item = NodeId;

    #[inline]
    fn next(&mut self) -> Option<NodeId> {
        let child = self.next;
        (child < self.end).then(|| {
            self.next = self.tree.after(child);
            child
        })
    }
}
