//! Turns a [`Change`] into splices of a document's text.
//!
//! The editor visits only the branches that change. It may assume that [`Sharing`] found nothing
//! to write out: no alias is in the way.

mod children;
mod replace;
mod within;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use self::children::NewChild;
use super::change::ChangesByKey;
use super::document::Frame;
use super::layout::{self, Child, Slot};
use super::node::duplicate_key;
use super::sharing::Sharing;
use super::tree::{Form, NodeId, Tree};
use super::write::{Style, Writer};
use super::{Change, Document, Entry, Key, Node, Result, Step, Value, stream, text};

struct Splice {
    span: Range<usize>,
    text: String,
    /// Whole lines, which need a line break before them at the end of an unterminated text.
    is_lines: bool,
}

pub struct Editor<'a> {
    pub(super) document: &'a Document,
    pub(super) tree: &'a Tree,
    pub(super) text: &'a str,
    pub(super) style: Style<'a>,
    sharing: &'a Sharing,
    splices: VecDeque<Splice>,
}

impl<'a> Editor<'a> {
    pub fn new(document: &'a Document, sharing: &'a Sharing, may_write_lists: bool) -> Self {
        let tree = document.tree();
        Self {
            document,
            tree,
            text: tree.text.as_str(),
            style: Style::of(document, may_write_lists),
            sharing,
            splices: VecDeque::with_capacity(4),
        }
    }

    pub(super) fn writer(&self) -> Writer<'_> {
        Writer::new(&self.style)
    }

    pub(super) fn splice(&mut self, span: Range<usize>, text: String) {
        self.splices.push_back(Splice { span, text, is_lines: false });
    }

    /// `lines` are whole, each with its break.
    pub(super) fn splice_lines(&mut self, span: Range<usize>, lines: String) {
        self.splices.push_back(Splice { span, is_lines: !lines.is_empty(), text: lines });
    }

    /// A splice at the start of a collection, which goes before any of its first child there.
    fn splice_first(&mut self, span: Range<usize>, text: String) {
        self.splices.push_front(Splice { span, text, is_lines: false });
    }

    /// Whether a splice has replaced or removed the start of this node.
    fn is_spliced(&self, id: NodeId) -> bool {
        let start = self.tree.span(id).start;
        self.splices.iter().any(|splice| splice.span.contains(&start))
    }

    /// The new text. Splices at one place keep the order in which they were made, so a child's
    /// new lines come before its parent's.
    pub fn finish(mut self) -> String {
        self.splices.make_contiguous().sort_by_key(|splice| (splice.span.start, splice.span.end));
        let span = self.document.span();
        let added: usize = self.splices.iter().map(|splice| splice.text.len()).sum();
        let removed: usize = self.splices.iter().map(|splice| splice.span.len()).sum();
        let mut out = String::with_capacity((span.len() + added).saturating_sub(removed));
        let mut copied = span.start;
        for splice in &self.splices {
            out.push_str(&self.text[copied..splice.span.start.max(copied)]);
            copied = copied.max(splice.span.end);
            if splice.is_lines && !out.is_empty() && !text::ends_line(&out) {
                out.extend([self.style.newline, splice.text.trim_end_matches(['\r', '\n'])]);
            } else {
                out.push_str(&splice.text);
            }
        }
        out + &self.text[copied.min(span.end)..span.end]
    }

    pub fn change_root(&mut self, change: &Change) -> Result<()> {
        let (root, end) = (self.document.root_id(), self.document.span().end);
        // What a file of comments gains goes below them, in block style.
        let is_blank = self.tree.form(root) == Form::Empty
            && self.tree.properties(root).is_none()
            && self.document.frame == Frame::Stream
            && !stream::markers(self.document.text()).any(|at| self.document.text()[at..].starts_with('.'));
        match is_blank.then(|| change.created()).flatten() {
            Some(value) => self.splice_lines(end..end, self.writer().document(&value)),
            None => return self.change(root, None, change),
        }
        Ok(())
    }

    /// `child` is the place of `id` in its parent; the root has none.
    fn change(&mut self, id: NodeId, child: Option<Child>, change: &Change) -> Result<()> {
        if self.sharing.follows_anchor(id) {
            return Ok(());
        }
        // Most levels of a change only lead on to one child.
        if let Change::Entries(changes) = change
            && let [(key, below @ (Change::Entries(_) | Change::Items { .. }))] = &changes[..]
            && self.tree.form(id).is_mapping()
            && let Some(child) = layout::sole_entry(self.tree, id, &key.text)
        {
            return self
                .change(child.value, Some(child), below)
                .map_err(|error| error.under(Step::Key(&key.text)));
        }
        self.change_here(id, child, change)
    }

    #[inline(never)]
    fn change_here(&mut self, id: NodeId, child: Option<Child>, change: &Change) -> Result<()> {
        let (form, node) = (self.tree.form(id), Node::new(self.tree, id));
        let replacement = match change {
            Change::Entries(changes) if form.is_mapping() => self.change_entries(id, changes)?,
            Change::Items { changed, inserted } if form.is_sequence() => {
                self.change_items(id, changed, inserted)?
            }
            Change::Members(members) if form.is_sequence() => self.change_members(id, members),
            Change::Entries(_) if !node.is_null() => {
                return Err(node.error(format!("expected a mapping, found {}", node.describe())));
            }
            Change::Items { .. } | Change::Members(_) if !node.is_null() => {
                return Err(node.error(format!("expected a list, found {}", node.describe())));
            }
            _ => change.created(),
        };
        if let Some(value) = replacement {
            self.replace(id, child.map_or(Slot::Flow, |child| child.slot(self.tree)), &value);
        }
        Ok(())
    }

    /// Gives a value to replace the mapping with if none of its entries stays.
    fn change_entries<'c, 'v>(
        &mut self,
        id: NodeId,
        changes: &'c [(Key<'v>, Change<'v>)],
    ) -> Result<Option<Cow<'c, Value<'v>>>> {
        let by_key = ChangesByKey::new(changes);
        let mut found: Vec<Option<Entry>> = vec![None; changes.len()];
        let mut removed = Vec::new();
        let (mut last_is_replaced, mut last_is_merge) = (false, false);
        for (index, child) in layout::children(self.tree, id).enumerate() {
            (last_is_replaced, last_is_merge) =
                (false, child.key.is_some_and(|key| self.tree.is_merge_key(key)));
            let Some(key) = child.key.filter(|_| !last_is_merge) else { continue };
            let entry = Entry::new(self.tree, key, child.value);
            let Some(place) = by_key.place(entry.key) else { continue };
            if let Some(first) = found[place].replace(entry) {
                return Err(duplicate_key(first, entry));
            }
            last_is_replaced = matches!(changes[place].1, Change::Remove | Change::Set(_));
            match &changes[place].1 {
                Change::Remove => removed.push(index),
                change => self
                    .change(child.value, Some(child), change)
                    .map_err(|e| e.under(Step::Key(entry.key)))?,
            }
        }

        if removed.is_empty() && found.iter().all(Option::is_some) {
            return Ok(None);
        }
        let is_new = |&(place, (key, _)): &(usize, &(Key, Change))| {
            found[place].is_none() && !self.sharing.is_inherited(id, &key.text)
        };
        // Nothing may follow an unterminated block scalar, so new keys go before its entry. But a merge key would
        // win over them there.
        let must_go_last = last_is_replaced || last_is_merge;
        let goes_last = must_go_last || self.tree.unterminated_scalar(id).is_none();
        let before = if goes_last { usize::MAX } else { self.tree.pairs(id).count() - 1 };
        let new = changes.iter().enumerate().filter(is_new);
        let new = new.filter_map(|(_, (key, change))| {
            Some(NewChild { before, key: Some(key), value: change.created()? })
        });
        let new: Vec<_> = new.collect();
        let keeps_last = || removed.last() != Some(&(self.tree.pairs(id).count() - 1));
        if must_go_last && !new.is_empty() && keeps_last() {
            self.terminate_scalar(id);
        }
        Ok(self.restructure(id, &removed, new))
    }

    fn change_items<'c, 'v>(
        &mut self,
        id: NodeId,
        changed: &[(usize, Change)],
        inserted: &'c [(usize, Value<'v>)],
    ) -> Result<Option<Cow<'c, Value<'v>>>> {
        let mut changes = changed.iter().peekable();
        let mut removed = Vec::new();
        let mut length = 0;
        for (index, child) in layout::children(self.tree, id).enumerate() {
            let change = changes.next_if(|(changed, _)| *changed == index);
            length = index + 1;
            match change {
                Some((_, Change::Remove)) => removed.push(index),
                Some((_, change)) => {
                    self.change(child.value, Some(child), change).map_err(|e| e.under(Step::Index(index)))?;
                }
                None => {}
            }
        }
        let keeps_last = removed.last().is_none_or(|index| index + 1 < length);
        if keeps_last && inserted.last().is_some_and(|(before, _)| *before >= length) {
            self.terminate_scalar(id);
        }
        let new = inserted.iter().map(|(before, value)| NewChild {
            before: *before,
            key: None,
            value: Cow::Borrowed(value),
        });
        Ok(self.restructure(id, &removed, new.collect()))
    }

    /// Writes out those of `nodes` (ascending) that are `id` or lie below it.
    pub fn write_out(&mut self, id: NodeId, nodes: &[NodeId]) {
        let tree = self.tree;
        let holds_any = |id: NodeId| {
            nodes.get(nodes.partition_point(|&node| node < id)).is_some_and(|&node| node < tree.after(id))
        };
        for child in layout::children(tree, id) {
            let key = child.key.map(|key| (key, None));
            for (node, child) in
                key.into_iter().chain([(child.value, Some(child))]).filter(|(node, _)| holds_any(*node))
            {
                let slot = child.map_or(Slot::Flow, |child| child.slot(tree));
                match tree.form(node) {
                    Form::Alias => self.replace(node, slot, &Value::Copy(Node::new(tree, node))),
                    _ => self.write_out(node, nodes),
                }
            }
        }
        if nodes.binary_search(&id).is_ok() {
            self.write_out_merges(id);
        }
    }

    /// Replaces a mapping's merge keys with the entries that they give it.
    fn write_out_merges(&mut self, id: NodeId) {
        let tree = self.tree;
        let (removed, inherited) = super::sharing::unmerged(tree, id);
        let keys: Vec<Key> = inherited.iter().map(|&entry| entry.into()).collect();
        let before = removed.first().copied().unwrap_or(0);
        let new = keys.iter().zip(&inherited);
        let new = new.map(|(key, entry)| NewChild {
            before,
            key: Some(key),
            value: Cow::Owned(entry.value.into()),
        });
        if let Some(value) = self.restructure(id, &removed, new.collect()) {
            self.replace_in_place(id, &value);
        }
    }
}
