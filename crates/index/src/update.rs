//! Brings one fleet's rows up to date, in one transaction.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use git::Git;

use super::checkout::random_id;
use super::history::History;
use super::merge::{Merged, Sides};
use super::model::{Edits, Key, Origin, PackageName, Pending, Values};
use super::sql::{Access, Transaction};
use super::{Contents, Fingerprint, Index};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Changes no out-of-band row. It notes the file's changes, so that a query can preview them.
    Query,
    /// Both ways. A conflict is an error.
    Sync,
    /// Like `Sync`, with these keys set on both sides. Other keys' conflicts stay for later, so that
    /// they can be resolved one by one.
    Edit(&'a Edits),
}

/// Written, but not yet committed.
pub struct Update<'i> {
    transaction: Transaction<'i>,
    name: &'i str,
    /// What the overlay file must hold before the commit.
    pub overlay: Values,
    outcome: Outcome,
}

pub struct Outcome {
    pub merged: Merged,
    /// The keys that [`Purpose::Edit`] changed.
    pub edited: BTreeSet<Key>,
    /// Rows name these, and have no fleet.
    pub unknown: BTreeSet<PackageName>,
    /// Why Git could not say who changed the file, so that rows may have been kept. A query does not ask.
    pub git_refusal: Option<git::Error>,
    pub(super) stamp: String,
}

impl Index {
    pub fn update(
        &mut self,
        contents: &Contents,
        fingerprint: &Fingerprint,
        purpose: Purpose,
    ) -> Result<Update<'_>> {
        let (stamp, name) = (self.stamp(fingerprint), || self.name.clone());
        let mut transaction = Transaction::begin(&mut *self.connection, Access::Write).with_context(name)?;
        if self.is_private {
            transaction.fleet(&contents.fleet).take_over_other_names().with_context(name)?;
        }
        let history = History { git: Git::at(&self.root), files: &contents.overlay_files };
        let (overlay, outcome) =
            write(&mut transaction, &self.checkout, &history, contents, stamp, purpose).with_context(name)?;
        if !outcome.merged.conflicts.is_empty() && !matches!(purpose, Purpose::Edit(_)) {
            let lines: String =
                outcome.merged.conflicts.iter().map(|conflict| format!("\n  {conflict}")).collect();
            bail!(
                "metadata was changed differently in the file and in the database, so neither was touched:{lines}"
            );
        }
        Ok(Update { transaction, name: &self.name, overlay, outcome })
    }
}

impl Update<'_> {
    pub fn commit(self) -> Result<Outcome> {
        self.transaction.commit().context(self.name.to_owned())?;
        Ok(self.outcome)
    }
}

fn write(
    transaction: &mut Transaction,
    checkout: &str,
    history: &History,
    contents: &Contents,
    stamp: Option<String>,
    purpose: Purpose,
) -> Result<(Values, Outcome)> {
    let is_query = matches!(purpose, Purpose::Query);
    let mut unowned = transaction.fleet("");
    let waiting = unowned.metadata(Origin::Overlay)?;
    let (adopted, left): (Values, Values) =
        waiting.clone().into_iter().partition(|(key, _)| contents.packages.contains_key(&key.package));
    if !is_query {
        unowned.write_metadata(Origin::Overlay, &waiting, &left)?;
    }

    let mut rows = transaction.fleet(&contents.fleet);
    rows.write_packages(&contents.packages)?;
    let gathered = rows.metadata(Origin::Package)?;
    rows.write_metadata(Origin::Package, &gathered, &contents.gathered)?;

    let table = rows.metadata(Origin::Overlay)?;
    // A table that has lost its gathered rows too was wiped, which is not a deletion of values.
    if table.is_empty() && gathered.is_empty() && !contents.gathered.is_empty() {
        rows.forget_synced()?;
    }
    let synced = rows.synced(checkout)?;
    let mut sides = Sides { synced: synced.clone(), file: contents.overlay.clone(), table: table.clone() };
    sides.table.extend(adopted);
    let edited = if let Purpose::Edit(edits) = purpose { sides.overrule(edits) } else { BTreeSet::new() };
    let synced_at = rows.synced_at(checkout)?;
    let outdated = history.untouched(sides.at_stake(), &sides.file, synced_at.as_deref());
    let merged = sides.merge(&outdated, !is_query);

    let mut pending = Vec::new();
    if is_query {
        for key in &merged.to_table {
            let (old, new) = (table.get(key).cloned(), sides.table.get(key).cloned());
            pending.push(Pending { key: key.clone(), old, new });
        }
    } else {
        rows.write_metadata(Origin::Overlay, &table, &sides.table)?;
    }
    if pending.is_empty() {
        rows.write_synced(checkout, &synced, &sides.synced)?;
        // A conflict must still count as a change next time, and an old branch is no step forward.
        let has_caught_up = merged.conflicts.is_empty() && outdated.is_empty();
        if has_caught_up
            && !sides.synced.is_empty()
            && let Some(commit) = history.head()
        {
            rows.write_synced_at(checkout, &commit)?;
        }
    }

    // A stamp that no files have makes the next query look again.
    let is_settled = sides.file == contents.overlay && merged.conflicts.is_empty();
    let stamp = stamp.filter(|_| is_settled).unwrap_or_else(random_id);
    rows.finish(&stamp, &pending)?;
    let unknown = left.into_keys().map(|key| key.package).collect();
    let git_refusal = if is_query { None } else { history.refusal() };
    Ok((sides.file, Outcome { merged, edited, unknown, git_refusal, stamp }))
}
