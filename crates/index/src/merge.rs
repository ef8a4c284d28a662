//! The three-way merge of out-of-band values between the overlay file and the table.

use std::collections::BTreeSet;
use std::fmt;

use super::model::{Edits, Key, Values, put};

/// The same values in three places.
pub struct Sides {
    /// As they were when the other two last agreed.
    pub synced: Values,
    pub file: Values,
    pub table: Values,
}

/// A key that was changed differently on both sides.
pub struct Conflict {
    key: Key,
    in_file: Option<String>,
    in_table: Option<String>,
}

#[derive(Default)]
pub struct Merged {
    /// The keys that went from the file to the table.
    pub to_table: Vec<Key>,
    /// How many went the other way.
    pub to_file: usize,
    /// Those of them for which the file was older than the last sync.
    pub restored: BTreeSet<Key>,
    /// These keys stay as they were on every side.
    pub conflicts: Vec<Conflict>,
}

impl Sides {
    /// Sets keys on every side, which also ends their conflicts. Gives those that were otherwise.
    pub fn overrule(&mut self, edits: &Edits) -> BTreeSet<Key> {
        let mut edited = BTreeSet::new();
        for (key, value) in edits {
            if [&self.file, &self.table].iter().any(|side| side.get(key) != value.as_ref()) {
                edited.insert(key.clone());
            }
            for side in [&mut self.synced, &mut self.file, &mut self.table] {
                put(side, key, value.clone());
            }
        }
        edited
    }

    /// The keys whose rows the file would replace or remove.
    pub fn at_stake(&self) -> BTreeSet<Key> {
        let is_at_stake = |(key, synced): &(&Key, &String)| {
            let (in_file, in_table) = (self.file.get(key), self.table.get(key));
            in_table.is_some() && in_file != Some(synced) && in_file != in_table
        };
        self.synced.iter().filter(is_at_stake).map(|(key, _)| key.clone()).collect()
    }

    /// For the keys in `outdated`, the file has not changed: it is from before the last sync.
    /// Unless `may_write_file`, the table's changes are left for a later merge.
    pub fn merge(&mut self, outdated: &BTreeSet<Key>, may_write_file: bool) -> Merged {
        let sides = [&self.synced, &self.file, &self.table];
        let keys: BTreeSet<_> = sides.into_iter().flat_map(Values::keys).cloned().collect();
        let mut merged = Merged::default();
        for key in keys {
            let [synced, in_file, in_table] =
                [&self.synced, &self.file, &self.table].map(|side| side.get(&key).cloned());
            if in_file == in_table {
                put(&mut self.synced, &key, in_file);
            } else if in_file == synced || outdated.contains(&key) {
                if may_write_file {
                    merged.to_file += 1;
                    merged.restored.extend(outdated.get(&key).cloned());
                    put(&mut self.file, &key, in_table.clone());
                    put(&mut self.synced, &key, in_table);
                }
            } else if in_table == synced {
                put(&mut self.table, &key, in_file.clone());
                put(&mut self.synced, &key, in_file);
                merged.to_table.push(key);
            } else {
                merged.conflicts.push(Conflict { key, in_file, in_table });
            }
        }
        merged
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Key { package, name } = &self.key;
        let [in_file, in_table] = [&self.in_file, &self.in_table]
            .map(|value| value.as_ref().map_or("removed".into(), |value| format!("{value:?}")));
        let [id, key] = [&package.id, name].map(|word| shlex::try_quote(word).unwrap_or(word.into()));
        let target = format!("{} {id} {key}", package.package_type.name());
        write!(
            f,
            "{package}: {name} is {in_file} in {} and {in_table} in the database; \
             choose with `kweave meta set {target}=VALUE` or `kweave meta unset {target}`",
            super::overlay::FILE
        )
    }
}
