//! Removes the generated deployments that nothing places any more.

use std::collections::BTreeMap;

use foldhash::HashSet;
use nephio::annotations::REMOVED;
use sdk::Result;

use crate::{Fleet, Package, approval, failure, schedule};

/// How many IDs a refusal spells out.
const MOST_LISTED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Removed,
    /// Marked now, and removed once that is approved.
    Marked,
    /// Marked earlier.
    AwaitsApproval,
    Approved,
    /// Left as it is until its site is thawed.
    Frozen,
}

/// `orphans` are the IDs of those deployments.
pub fn prune(fleet: &mut Fleet, orphans: Vec<String>, max_prune: usize) -> Result<()> {
    if orphans.is_empty() {
        return Ok(());
    }
    let with_output = schedule::deployments_with_output(fleet)?;
    let fate_of = |package: &Package| {
        Ok(match package.get(&REMOVED)? {
            _ if fleet.is_frozen(&package.id) => Fate::Frozen,
            true if approval::holds(package, package.data_digest())? => Fate::Approved,
            true => Fate::AwaitsApproval,
            false if approval::was_by_hand(package, &fleet.settings, with_output.contains(&*package.id))? => {
                Fate::Marked
            }
            false => Fate::Removed,
        })
    };
    let mut fates = orphans
        .into_iter()
        .map(|id| fate_of(&fleet.deployments[&id]).map(|fate| (id, fate)))
        .collect::<Result<BTreeMap<_, _>>>()?;

    // A deployment's own children stay as long as it does, and while it cannot say which it wants.
    let stays = |package: &&Package| match fates.get(&package.id) {
        Some(fate) => matches!(fate, Fate::Marked | Fate::AwaitsApproval | Fate::Frozen),
        None => failure::has_failed(package),
    };
    let mut staying: HashSet<_> =
        fleet.deployments.values().filter(stays).map(|package| package.id.clone()).collect();
    while !staying.is_empty() {
        let has_parent_that_stays = |id: &String, _: &mut Fate| {
            fleet.deployments[id].parent_deployment().is_some_and(|parent| staying.contains(parent))
        };
        staying = fates.extract_if(.., has_parent_that_stays).map(|(id, _)| id).collect();
    }

    let fresh: Vec<_> = fates
        .iter()
        .filter(|(_, fate)| matches!(fate, Fate::Removed | Fate::Marked))
        .map(|(id, _)| id.as_str())
        .collect();
    if fresh.len() > max_prune {
        let (count, listed) = (fresh.len(), fresh[..fresh.len().min(MOST_LISTED)].join(", "));
        let more =
            if count > MOST_LISTED { format!(" and {} more", count - MOST_LISTED) } else { String::new() };
        return Err(fleet.resource.error(format!(
            "nothing places {count} deployments any more, and maxPrune is {max_prune}, so nothing is changed; check the \
             Placements' selectors, or allow it with maxPrune={count} (`kweave render --max-prune {count}`). They are {listed}{more}"
        )));
    }
    for (id, fate) in fates {
        match (fate, fleet.deployments.get_mut(&id)) {
            (Fate::Removed | Fate::Approved, _) => _ = fleet.deployments.remove(&id),
            (Fate::Marked | Fate::AwaitsApproval, Some(package)) => approval::mark_for_removal(package)?,
            _ => {}
        }
    }
    Ok(())
}
