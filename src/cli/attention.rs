//! What a render leaves for a person to see to.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use store::Census;
use store::merges::Unsettled;

use super::terminal::{count, some_of};

/// How many IDs a message spells out.
const MOST_LISTED: usize = 20;

fn in_conflict(unsettled: &Unsettled) -> BTreeSet<&String> {
    unsettled.outputs.values().flatten().collect()
}

/// A message for each kind of conflict markers that stay.
pub fn conflicts(unsettled: &Unsettled) -> Vec<String> {
    let mut messages = Vec::new();
    if !unsettled.deployments.is_empty() {
        let ids: Vec<_> = unsettled.deployments.values().collect();
        messages.push(format!(
            "conflict markers stay in {}, which may hold hand edits and so are Diverged: {}. Resolve them, or \
             generate the deployments anew with `kweave reset ID...`, which takes globs",
            count(ids.len(), "deployment"),
            some_of(&ids, MOST_LISTED)
        ));
    }
    if let Some(file) = unsettled.outputs.keys().next() {
        let ids = Vec::from_iter(in_conflict(unsettled));
        messages.push(format!(
            "conflict markers stay in the output of {}, because kweave does not choose between two sides: {}. \
             Either approve the combined data with `kweave approve ID...`, or check out one side, as with \
             `git checkout --ours -- {}`; then render again. A frozen site takes only the second way",
            count(ids.len(), "deployment"),
            some_of(&ids, MOST_LISTED),
            shlex::try_quote(file).unwrap_or_default()
        ));
    }
    messages
}

/// A message for each kind of output that has changed behind kweave's back.
pub fn tampering(census: &Census, unsettled: &Unsettled) -> Vec<String> {
    let (mut messages, in_conflict) = (Vec::new(), in_conflict(unsettled));
    let mixed: Vec<_> = census.mixed.iter().filter(|id| !in_conflict.contains(id)).collect();
    if !mixed.is_empty() {
        messages.push(format!(
            "a merge or a person has changed the approved output of {}: {}. It stays as it is until someone \
             approves; `kweave review` shows what that would change",
            count(mixed.len(), "deployment"),
            some_of(&mixed, MOST_LISTED)
        ));
    }
    messages.extend(broken_freezes(&census.broken_freezes));
    messages
}

pub fn broken_freezes(sites: &[String]) -> Option<String> {
    (!sites.is_empty()).then(|| {
        format!(
            "the output of {} has changed since the freeze: {}. Put it back, or accept it with `kweave site freeze ID...`",
            count(sites.len(), "frozen site"),
            some_of(sites, MOST_LISTED)
        )
    })
}

/// A run with `--keep-going` does what it can, and then fails.
pub fn refuse_failed(failed: usize) -> Result<()> {
    let deployments = count(failed, "deployment");
    ensure!(
        failed == 0,
        "{deployments} failed, and the output of each stays as it was; `kweave status --state Failed` says why"
    );
    Ok(())
}
