//! Gives a document the data of another, and keeps its own text wherever the data agree.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::{Change, Digest, DigestVersion, Digester, Document, Node, Result, Value};

/// Each round settles one level of lists that were reordered inside each other.
const MOST_ROUNDS: usize = 8;

impl Document {
    /// This document with the data of `new`. A list item that moves takes its comments along.
    pub fn with_data_of(&self, new: Node) -> Result<Self> {
        let mut document = self.clone();
        for round in 1..=MOST_ROUNDS {
            let mut comparison = Comparison { may_move_items: round < MOST_ROUNDS, has_moved_items: false };
            if let Some(change) = comparison.change(document.root(), new) {
                document = document.apply(&change)?;
            }
            if !comparison.has_moved_items {
                break;
            }
        }
        Ok(document)
    }
}

struct Comparison {
    may_move_items: bool,
    /// A moved item is copied as it was, so another round must make the changes inside it.
    has_moved_items: bool,
}

impl Comparison {
    fn change<'a>(&mut self, old: Node<'a>, new: Node<'a>) -> Option<Change<'a>> {
        if old.is_mapping() && new.is_mapping() {
            self.change_entries(old, new)
        } else if old.is_sequence() && new.is_sequence() && !old.is_empty() {
            self.change_items(old.items().collect(), new.items().collect())
        } else {
            is_edited(old, new).then(|| Change::set(new))
        }
    }

    fn change_entries<'a>(&mut self, old: Node<'a>, new: Node<'a>) -> Option<Change<'a>> {
        let before: HashMap<_, _> = old.entries().map(|entry| (entry.key, entry.value)).collect();
        let after: HashSet<_> = new.entries().map(|entry| entry.key).collect();
        let removed = old.entries().filter(|entry| !after.contains(entry.key));
        let mut changes: Vec<_> = removed.map(|entry| (entry.into(), Change::Remove)).collect();
        for entry in new.entries() {
            let change = match before.get(entry.key) {
                Some(&value) => self.change(value, entry.value),
                None => Some(Change::set(entry.value)),
            };
            changes.extend(change.map(|change| (entry.into(), change)));
        }
        Change::any_entries(changes)
    }

    fn change_items<'a>(&mut self, old: Vec<Node<'a>>, new: Vec<Node<'a>>) -> Option<Change<'a>> {
        let origins = origins(&old, &new);
        let staying = longest_ascending(origins.iter().flatten().copied());
        let removed = (0..old.len()).filter(|place| staying.binary_search(place).is_err());
        let mut changed: Vec<_> = removed.map(|place| (place, Change::Remove)).collect();
        let (mut inserted, mut before) = (Vec::new(), 0);
        for (item, origin) in new.into_iter().zip(origins) {
            match origin {
                Some(place) if staying.binary_search(&place).is_ok() => {
                    changed.extend(self.change(old[place], item).map(|change| (place, change)));
                    before = place + 1;
                }
                Some(place) if self.may_move_items => {
                    self.has_moved_items = true;
                    inserted.push((before, Value::Copy(old[place])));
                }
                _ => inserted.push((before, Value::Copy(item))),
            }
        }
        changed.sort_by_key(|(place, _)| *place);
        (changed.len() + inserted.len() > 0).then_some(Change::Items { changed, inserted })
    }
}

/// Of the data alone, however they are spelt.
fn value_of(node: Node) -> Digest {
    Digester::new(DigestVersion::V1).node(node).finish()
}

/// A program that reads `0644` or `1.20` writes back `420` or `1.2`, and has changed nothing. A
/// spelling that no program would choose by itself, such as `1.20` for `1.2`, is meant.
fn is_edited(old: Node, new: Node) -> bool {
    let is_normal = || Digest::of(new) == value_of(new) || new.text() == Some(&old.to_json().to_string());
    value_of(old) != value_of(new) || (Digest::of(old) != Digest::of(new) && !is_normal())
}

/// For each new item, the place of the old one that it is a version of.
fn origins<'a>(old: &[Node<'a>], new: &[Node<'a>]) -> Vec<Option<usize>> {
    if let ([only], [successor]) = (old, new) {
        return vec![
            (name_of(*only) == name_of(*successor) || shares_an_entry(*only, *successor)).then_some(0),
        ];
    }
    let mut pairs = Pairs { old, new, origins: vec![None; new.len()], is_taken: vec![false; old.len()] };
    pairs.pair_equal_ends();
    pairs.pair_equal(|item| Some(value_of(item)));
    pairs.pair_equal(name_of);
    pairs.pair_by_distinctive_entries();
    pairs.pair_in_gaps();
    pairs.origins
}

/// What an item is called: its `name`, or the part of a scalar such as `--log=info` before the `=`.
fn name_of(item: Node<'_>) -> Option<&str> {
    match item.text() {
        Some(text) => Some(text.split_once('=')?.0),
        None => item.text_at(&["name"]).ok()?,
    }
}

fn entry_digests(item: Node<'_>) -> impl Iterator<Item = (&str, Digest)> {
    item.entries().map(|entry| (entry.key, value_of(entry.value)))
}

fn shares_an_entry(first: Node, second: Node) -> bool {
    let entries: HashSet<_> = entry_digests(first).collect();
    entry_digests(second).any(|entry| entries.contains(&entry))
}

struct Pairs<'p, 'a> {
    old: &'p [Node<'a>],
    new: &'p [Node<'a>],
    origins: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'_, 'a> {
    fn free_old(&self) -> Vec<usize> {
        (0..self.old.len()).filter(|&place| !self.is_taken[place]).collect()
    }

    fn free_new(&self) -> Vec<usize> {
        (0..self.new.len()).filter(|&place| self.origins[place].is_none()).collect()
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.is_taken[old] = true;
        self.origins[new] = Some(old);
    }

    /// Where items repeat, this keeps those at the end from being taken for earlier ones.
    fn pair_equal_ends(&mut self) {
        let (old, new) = (self.old, self.new);
        let is_equal = |&(first, second): &(usize, usize)| value_of(old[first]) == value_of(new[second]);
        let head: Vec<_> = (0..old.len()).zip(0..new.len()).take_while(is_equal).collect();
        let tail = (head.len()..old.len()).rev().zip((head.len()..new.len()).rev()).take_while(is_equal);
        for (old, new) in head.into_iter().chain(tail) {
            self.pair(old, new);
        }
    }

    /// Items with one key are paired in their order.
    fn pair_equal<K: Hash + Eq>(&mut self, key_of: impl Fn(Node<'a>) -> Option<K>) {
        let mut places: HashMap<K, VecDeque<usize>> = HashMap::default();
        for old in self.free_old() {
            if let Some(key) = key_of(self.old[old]) {
                places.entry(key).or_default().push_back(old);
            }
        }
        for new in self.free_new() {
            if let Some(old) = key_of(self.new[new]).and_then(|key| places.get_mut(&key)?.pop_front()) {
                self.pair(old, new);
            }
        }
    }

    /// Pairs mappings by an entry, such as `mountPath: /data`, that one item has on each side.
    fn pair_by_distinctive_entries(&mut self) {
        let mut holders: HashMap<_, [Vec<usize>; 2]> = HashMap::default();
        for (side, items) in [self.old, self.new].into_iter().enumerate() {
            for (place, &item) in items.iter().enumerate() {
                for entry in entry_digests(item) {
                    holders.entry(entry).or_default()[side].push(place);
                }
            }
        }
        for new in self.free_new() {
            let origin = entry_digests(self.new[new]).find_map(|entry| match &holders[&entry] {
                [olds, news] if olds.len() == 1 && news.len() == 1 && !self.is_taken[olds[0]] => {
                    Some(olds[0])
                }
                _ => None,
            });
            if let Some(old) = origin {
                self.pair(old, new);
            }
        }
    }

    /// Where a run of unknown items stands in the place of as many, each was edited in place.
    fn pair_in_gaps(&mut self) {
        for run in self.free_new().chunk_by(|first, second| first + 1 == *second) {
            let start =
                run[0].checked_sub(1).and_then(|previous| self.origins[previous]).map_or(0, |old| old + 1);
            let gap = self.is_taken[start..].iter().take_while(|is_taken| !**is_taken).count();
            for (old, &new) in (start..).zip(run).filter(|_| gap == run.len()) {
                let (before, after) = (self.old[old], self.new[new]);
                if name_of(before) == name_of(after) || shares_an_entry(before, after) {
                    self.pair(old, new);
                }
            }
        }
    }
}

/// The most numbers that are already in ascending order.
fn longest_ascending(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    // `ends[n]` is the least number that ends a run of n + 1.
    let (mut ends, mut predecessors) = (Vec::new(), HashMap::default());
    for number in numbers {
        let length = ends.partition_point(|&end| end < number);
        predecessors.extend(length.checked_sub(1).map(|last| (number, ends[last])));
        match ends.get_mut(length) {
            Some(end) => *end = number,
            None => ends.push(number),
        }
    }
    let mut run: Vec<_> =
        std::iter::successors(ends.pop(), |number| predecessors.get(number).copied()).collect();
    run.reverse();
    run
}
