//! Reading and writing comments.
//!
//! A comment belongs to the entry or item below it, or to the one on its line. Those after the last
//! line of data belong to the document.

use std::ops::Range;

use foldhash::HashMap;

use super::document::Frame;
use super::edit::Editor;
use super::layout::{self, Child};
use super::sharing::Sharing;
use super::tree::{Form, Tree, block_header};
use super::{Document, Entry, Node, Result, Step, scalar, stream, text};

/// An entry or item as it is written, with the places for its comments.
pub struct Commented<'a> {
    pub step: Step<'a>,
    pub value: Node<'a>,
    /// False for an alias, whose value has its comments at the anchor.
    pub is_written_here: bool,
    /// `None` unless it begins its line.
    pub above: Option<Comment<'a>>,
    /// `None` where the line's end belongs to another, as in `- name: web` or `{a: 1, b: 2}`.
    pub beside: Option<Comment<'a>>,
}

/// A place for a comment, and what stands there now.
#[derive(Clone)]
pub struct Comment<'a> {
    source: &'a str,
    span: Range<usize>,
    /// The column of whole lines; `None` at the end of a line.
    indent: Option<usize>,
}

impl<'a> Comment<'a> {
    /// Each with its `#`. A blank line among or after them is empty.
    pub fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        text::lines(self.source).map(str::trim)
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    /// The text of a comment of one line, without its `#`.
    pub fn text(&self) -> &'a str {
        self.source.trim().trim_start_matches('#').trim_start()
    }

    fn at(text: &'a str, span: Range<usize>, indent: Option<usize>) -> Self {
        Self { source: &text[span.clone()], span, indent }
    }

    /// The comment lines before the line at `end`, none of them before `floor`.
    fn lines_before(text: &'a str, floor: usize, end: usize, indent: usize) -> Self {
        let (mut line, mut top) = (end, end);
        while line > floor {
            line = text::line_start(text, line - if text[..line].ends_with("\r\n") { 2 } else { 1 });
            let token = text::skip_blanks(text, line);
            if line >= floor && text[token..].starts_with('#') {
                top = line;
            } else if !text::is_boundary(text, token) {
                break;
            }
        }
        Self::at(text, top..end, Some(indent))
    }

    fn above(tree: &'a Tree, child: Child) -> Option<Self> {
        let (text, start) = (tree.text.as_str(), child.start(tree));
        // The line of a pair in `[key: value]` is its item's.
        let indent = text::margin(text, start).filter(|_| tree.form(child.parent) != Form::FlowPair)?.len();
        let previous = (0..child.key.unwrap_or(child.value)).rev().find(|&id| !tree.form(id).is_collection());
        let floor = previous.map_or(0, |leaf| tree.span(leaf).end);
        Some(Self::lines_before(text, floor, start - indent, indent))
    }

    fn beside(tree: &'a Tree, child: Child) -> Option<Self> {
        let (text, form, span) = (tree.text.as_str(), tree.form(child.value), tree.span(child.value));
        let mut end = match (form, child.slot(tree)) {
            (Form::BlockScalar, _) => span.start + block_header(tree.source(child.value)).len(),
            (Form::BlockMapping | Form::BlockSequence, layout::Slot::Block { indicator_end, .. }) => {
                tree.properties(child.value).map_or(indicator_end, |properties| properties.span().end)
            }
            (_, layout::Slot::BareBlockKey { .. }) => return None,
            _ if tree.form(child.parent) == Form::FlowPair => return None,
            _ => span.end,
        };
        if text[text::skip_blanks(text, end)..].starts_with(',') {
            end = text::skip_blanks(text, end) + 1;
        }
        let comment = text::trailing_comment(text, end);
        let ends_line = !comment.is_empty() || text::is_boundary(text, text::skip_blanks(text, end));
        ends_line.then(|| Self::at(text, end..end + comment.len(), None))
    }
}

impl<'a> Node<'a> {
    /// A collection's entries or items, without those that a merge key brings.
    pub fn commented(self) -> impl Iterator<Item = Commented<'a>> {
        let tree = self.tree;
        let children = layout::children(tree, self.id).enumerate();
        children.filter(|(_, child)| !child.key.is_some_and(|key| tree.is_merge_key(key))).map(
            move |(index, child)| Commented {
                step: child
                    .key
                    .map_or(Step::Index(index), |key| Step::Key(Entry::new(tree, key, child.value).key)),
                value: Node::new(tree, child.value),
                is_written_here: tree.form(child.value) != Form::Alias,
                above: Comment::above(tree, child),
                beside: Comment::beside(tree, child),
            },
        )
    }
}

impl Document {
    /// The place after the last line of data; `None` for an item of a list, or before a `...`.
    pub fn closing_comment(&self) -> Option<Comment<'_>> {
        let (text, floor) = (self.text(), self.tree().span(self.root_id()).end);
        let has_place = self.frame == Frame::Stream
            && (text::ends_line(text) || self.tree().unterminated_scalar(self.root_id()).is_none())
            && stream::markers(&text[floor..]).next().is_none();
        has_place.then(|| Comment::lines_before(text, floor, text.len(), 0))
    }

    /// With new lines in some of this document's places; no line removes the comment. A line gains
    /// a `#` if it lacks one. JSON stays as it is, since it has no comments.
    pub fn with_comments<'a>(
        &'a self,
        edits: impl IntoIterator<Item = (Comment<'a>, Vec<&'a str>)>,
    ) -> Result<Self> {
        let sharing = Sharing::default();
        let mut editor = Editor::new(self, &sharing, false);
        for (place, lines) in edits.into_iter().filter(|_| !self.is_json()) {
            let lines = lines.into_iter().map(as_comment);
            match place.indent {
                Some(indent) => {
                    let margin = |line: &str| " ".repeat(if line.is_empty() { 0 } else { indent });
                    let lines = lines.map(|line| margin(&line) + &line + editor.style.newline).collect();
                    editor.splice_lines(place.span, lines);
                }
                None => {
                    let comment = lines.collect::<Vec<_>>().join(" ");
                    let gap = &place.source[..place.source.find('#').unwrap_or(0)];
                    let gap = if gap.is_empty() { " " } else { gap };
                    editor.splice(
                        place.span,
                        if comment.is_empty() { comment } else { [gap, &comment].concat() },
                    );
                }
            }
        }
        self.finish_checked(editor)
    }

    /// This document with the comments that another program added, changed or removed in `other`, a
    /// version of it with the same data. Those that were merely moved, as formatters do, stay.
    pub fn with_comments_of(&self, other: &Self) -> Result<Self> {
        let mut places = Vec::new();
        pair_places(self.root(), other.root(), &mut places);
        places.push((self.closing_comment(), other.closing_comment()));

        // How many more times `other` has each line.
        let mut surplus: HashMap<&str, isize> = HashMap::default();
        for (ours, theirs) in &places {
            for (comment, count) in [(ours, -1), (theirs, 1)] {
                for line in comment.iter().flat_map(Comment::lines).filter(|line| !line.is_empty()) {
                    *surplus.entry(line).or_default() += count;
                }
            }
        }
        let surplus_of = |line| surplus.get(line).copied().unwrap_or(0);
        let mut edits = Vec::new();
        for (ours, theirs) in places {
            let (Some(ours), Some(theirs)) = (ours, theirs) else { continue };
            let gains = theirs.lines().any(|line| surplus_of(line) > 0);
            let loses = ours.lines().any(|line| surplus_of(line) < 0);
            if (gains || loses) && !ours.lines().eq(theirs.lines()) {
                edits.push((ours, theirs.lines().collect()));
            }
        }
        if edits.is_empty() { Ok(self.clone()) } else { self.with_comments(edits) }
    }

    /// Whether it has any comment.
    pub fn has_comments(&self) -> bool {
        let mut places = Vec::new();
        if self.text().contains('#') {
            pair_places(self.root(), self.root(), &mut places);
            places.push((self.closing_comment(), None));
        }
        places.into_iter().filter_map(|(place, _)| place).any(|place| !place.is_empty())
    }
}

/// Nothing in it can end the comment.
fn as_comment(line: &str) -> String {
    let line: String =
        line.trim().chars().map(|c| if scalar::is_printable(c) || c == '\t' { c } else { ' ' }).collect();
    if line.is_empty() || line.starts_with('#') { line } else { format!("# {line}") }
}

type PairOfPlaces<'a> = (Option<Comment<'a>>, Option<Comment<'a>>);

/// The places that correspond in two nodes with the same data.
fn pair_places<'a>(ours: Node<'a>, theirs: Node<'a>, places: &mut Vec<PairOfPlaces<'a>>) {
    let mut others: HashMap<_, _> = theirs.commented().map(|child| (child.step, child)).collect();
    for child in ours.commented() {
        let Some(other) = others.remove(&child.step) else { continue };
        places.extend([(child.above, other.above), (child.beside, other.beside)]);
        if child.is_written_here {
            pair_places(child.value, other.value, places);
        }
    }
}
