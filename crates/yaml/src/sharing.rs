//! Decides which aliases and merge keys a change must write out, so that it reaches only the
//! places it is meant for.
//!
//! An alias stays if its place is to get exactly the change that its anchor gets, no change
//! included. Writing the others out alters no data, and the change is then made to plain nodes.

use foldhash::{HashMap, HashSet};

use super::change::ChangesByKey;
use super::tree::{Form, NodeId, Tree};
use super::{Change, Document, Entry, Key, Node};

#[derive(Default)]
pub struct Sharing {
    /// Aliases, and mappings with merge keys, in ascending order.
    pub to_write_out: Vec<NodeId>,
    /// Aliases that get their change through their anchor.
    followers: Option<HashSet<NodeId>>,
    /// Keys of mappings that get their change through a merge key.
    inherited: Option<HashSet<(NodeId, String)>>,
}

impl Sharing {
    pub fn of(document: &Document, change: &Change) -> Self {
        if !document.tree().table.shares_nodes {
            return Self::default();
        }
        let mut survey =
            Survey { tree: document.tree(), fates: HashMap::default(), sharing: Self::default() };
        survey.visit(document.root_id(), Fate::Changed(change));
        survey.sharing.to_write_out.sort_unstable();
        survey.sharing
    }

    #[inline]
    pub fn follows_anchor(&self, alias: NodeId) -> bool {
        self.followers.as_ref().is_some_and(|followers| followers.contains(&alias))
    }

    pub fn is_inherited(&self, mapping: NodeId, key: &str) -> bool {
        self.inherited.as_ref().is_some_and(|keys| keys.contains(&(mapping, key.to_owned())))
    }
}

/// What a change does to one node of the text.
#[derive(Clone, Copy, PartialEq)]
enum Fate<'c> {
    Kept,
    Changed(&'c Change<'c>),
    Gone,
    /// It goes already when a mapping's merge keys are written out, before the change is made.
    Unmerged,
}

impl<'c> Fate<'c> {
    fn of(change: Option<&'c Change<'c>>) -> Self {
        match change {
            None => Self::Kept,
            Some(Change::Remove) => Self::Gone,
            Some(change) => Self::Changed(change),
        }
    }

    fn discards_content(self) -> bool {
        matches!(self, Self::Gone | Self::Changed(Change::Set(_) | Change::Members(_)))
    }
}

struct Survey<'c> {
    tree: &'c Tree,
    /// Those of the anchored nodes.
    fates: HashMap<NodeId, Fate<'c>>,
    sharing: Sharing,
}

impl<'c> Survey<'c> {
    fn visit(&mut self, id: NodeId, fate: Fate<'c>) {
        let tree = self.tree;
        if tree.anchor(id).is_some() {
            self.fates.insert(id, fate);
        }
        match (tree.form(id), fate) {
            (_, Fate::Unmerged) => tree.children(id).for_each(|child| self.visit(child, fate)),
            (Form::Alias, _) if self.fate_of_anchor(id) == Fate::Unmerged => {
                self.sharing.to_write_out.push(id)
            }
            (Form::Alias, Fate::Gone) | (_, Fate::Changed(Change::Members(_))) => {}
            (Form::Alias, _) if self.fate_of_anchor(id) == fate => {
                _ = self.sharing.followers.get_or_insert_default().insert(id)
            }
            (Form::Alias, _) if fate.discards_content() => {}
            (Form::Alias, _) => self.sharing.to_write_out.push(id),
            _ if fate.discards_content() => tree.children(id).for_each(|child| self.visit(child, Fate::Gone)),
            (form, Fate::Changed(Change::Entries(changes))) if form.is_mapping() => {
                self.visit_mapping(id, changes)
            }
            (form, _) if form.is_mapping() => self.visit_mapping(id, &[]),
            (_, Fate::Changed(Change::Items { changed, .. })) => {
                let mut changes = changed.iter().peekable();
                for (index, item) in tree.children(id).enumerate() {
                    let change = changes.next_if(|(changed, _)| *changed == index);
                    self.visit(item, Fate::of(change.map(|(_, change)| change)));
                }
            }
            _ => tree.children(id).for_each(|child| self.visit(child, Fate::Kept)),
        }
    }

    fn fate_of_anchor(&self, alias: NodeId) -> Fate<'c> {
        self.fates.get(&self.tree.resolve(alias)).copied().unwrap_or(Fate::Kept)
    }

    fn visit_mapping(&mut self, id: NodeId, changes: &'c [(Key<'c>, Change<'c>)]) {
        let (tree, by_key) = (self.tree, ChangesByKey::new(changes));
        let mut dropped = Vec::new();
        if tree.has_merge_key(id) && !self.can_keep_merges(id, changes) {
            self.sharing.to_write_out.push(id);
            dropped = unmerged(tree, id).0;
        }
        for (index, (key, value)) in tree.pairs(id).enumerate() {
            let fate = match dropped.binary_search(&index) {
                Ok(_) => Fate::Unmerged,
                Err(_) if tree.is_merge_key(key) => Fate::Kept,
                Err(_) => Fate::of(by_key.get(Entry::new(tree, key, value).key)),
            };
            self.visit(key, if matches!(fate, Fate::Gone | Fate::Unmerged) { fate } else { Fate::Kept });
            // The alias in a lone `<<: *base` that stays has been judged with its mapping.
            if !(tree.is_merge_key(key) && tree.form(value) == Form::Alias && self.lone_base(id).is_some()) {
                self.visit(value, fate);
            }
        }
    }

    /// The alias of a mapping whose first entry is its only merge, `<<: *base`: the usual form.
    fn lone_base(&self, id: NodeId) -> Option<NodeId> {
        let mut pairs = self.tree.pairs(id);
        let (key, alias) = pairs.next()?;
        let is_lone = self.tree.is_merge_key(key) && !pairs.any(|(key, _)| self.tree.is_merge_key(key));
        (is_lone && self.tree.form(alias) == Form::Alias).then_some(alias)
    }

    /// Whether the mapping gets exactly `changes` with its merge keys left as they are.
    fn can_keep_merges(&mut self, id: NodeId, changes: &'c [(Key<'c>, Change<'c>)]) -> bool {
        let (tree, by_key) = (self.tree, ChangesByKey::new(changes));
        let key_of = |(key, value)| Entry::new(tree, key, value).key;
        let own: HashSet<_> = tree.pairs(id).map(key_of).collect();
        let lone_base = self.lone_base(id);

        let mut inherited = HashSet::default();
        match lone_base.map_or(Fate::Kept, |alias| self.fate_of_anchor(alias)) {
            Fate::Kept => {}
            Fate::Changed(Change::Entries(base_changes)) => {
                for (key, change) in base_changes {
                    match (own.contains(&*key.text), by_key.get(&key.text)) {
                        (true, Some(Change::Remove)) => return false,
                        (false, same) if same == Some(change) => _ = inherited.insert(&*key.text),
                        (true, _) | (false, Some(Change::Set(_))) => {}
                        (false, _) => return false,
                    }
                }
            }
            _ => return false,
        }

        let bases = tree
            .pairs(id)
            .filter(|&(key, _)| tree.is_merge_key(key))
            .map(|(_, value)| Node::new(tree, value));
        let mut merged =
            bases.flat_map(|base| std::iter::once(base).chain(base.items())).flat_map(Node::entries);
        let is_reachable = |entry: Entry| match (by_key.get(entry.key), own.contains(entry.key)) {
            (None, _) | (Some(Change::Set(_)), false) => true,
            (Some(_), false) => inherited.contains(entry.key),
            (Some(change), true) => lone_base.is_some() && *change != Change::Remove,
        };
        if !merged.all(is_reachable) {
            return false;
        }
        self.sharing
            .inherited
            .get_or_insert_default()
            .extend(inherited.into_iter().map(|key| (id, key.to_owned())));
        true
    }
}

/// What writing out a mapping's merge keys does: the indexes of the written entries that go (the
/// merge keys, and the entries that they override), and the entries that come.
pub fn unmerged(tree: &Tree, id: NodeId) -> (Vec<usize>, Vec<Entry<'_>>) {
    let effective: Vec<_> = Node::new(tree, id).entries().collect();
    let effective_keys: HashSet<_> =
        effective.iter().map(|entry| (entry.key_node.id, entry.value.id)).collect();
    let identity = |(key, value)| (tree.resolve(key), tree.resolve(value));
    let written: HashSet<_> = tree.pairs(id).map(identity).collect();
    let dropped = tree.pairs(id).enumerate().filter(|&(_, pair)| !effective_keys.contains(&identity(pair)));
    let inherited =
        effective.into_iter().filter(|entry| !written.contains(&(entry.key_node.id, entry.value.id)));
    (dropped.map(|(index, _)| index).collect(), inherited.collect())
}
