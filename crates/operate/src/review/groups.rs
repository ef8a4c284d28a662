//! Gathers the deployments that change alike.
//!
//! Deployments that one Placement makes from the same template and merges can differ only by their
//! sites, unless a person has edited one. So changes of one shape among those form a group, whatever
//! their values. Any others must have the very same lines, which leaves the odd one out by itself.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::HashMap;
use sdk::{Result, path};

use super::changes::{self, Change};
use super::values::Values;
use super::{Detail, Effect, Group, Kind};
use crate::Survey;
use fleet::remedy::deployment_command;
use fleet::{FleetState, Package};

/// Up to so many IDs, a command spells them out.
const MOST_SPELT_OUT: usize = 3;

/// `effects` are in the order of their IDs.
pub fn group(effects: &[Effect], state: &FleetState, detail: Detail) -> Result<Vec<Group>> {
    let changes = changes::of_effects(effects, detail)?;
    let survey = LazyCell::new(|| Survey::of(state));
    let (mut sets, mut rest) = (Vec::new(), Vec::new());
    for alike in partition(&changes, |change| change.shape) {
        if is_uniform(&alike) {
            rest.extend(alike);
            continue;
        }
        for family in partition(alike, |change| recipe_of(change, &survey)) {
            if is_uniform(&family) {
                rest.extend(family);
                continue;
            }
            let (generated, by_hand): (Vec<_>, Vec<_>) =
                family.into_iter().partition(|change| is_generated(change, &survey));
            rest.extend(by_hand);
            if is_uniform(&generated) || Values::of(&generated).shows_lag(&state.fleet) {
                rest.extend(generated);
            } else {
                sets.push(generated);
            }
        }
    }
    rest.sort_by_key(|change| change.id());
    sets.extend(partition(rest, |change| change.content));
    sets.sort_by_key(|set| (set.len(), set[0].id()));

    let mut waiting_by_name: HashMap<&str, usize> = HashMap::default();
    for package in state.deployments().filter(|package| !package.state.approval.is_given) {
        *waiting_by_name.entry(path::file_name(&package.id)).or_default() += 1;
    }
    Ok(sets.iter().map(|set| describe(set, &waiting_by_name, detail)).collect())
}

/// The items with equal keys, all in the order in which they came.
pub fn partition<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut sets, mut places) = (Vec::<Vec<T>>::new(), HashMap::default());
    for item in items {
        match *places.entry(key(&item)).or_insert(sets.len()) {
            place if place < sets.len() => sets[place].push(item),
            _ => sets.push(vec![item]),
        }
    }
    sets
}

fn is_uniform(changes: &[&Change]) -> bool {
    changes.windows(2).all(|pair| pair[0].content == pair[1].content)
}

/// The names of what a deployment is made from, its site aside. Of one that goes, only its own is known.
fn recipe_of<'a>(change: &'a Change, survey: &'a Survey) -> Vec<&'a str> {
    match survey.child(change.id()) {
        Some(child) => {
            let source = [child.recipe.placement.name(), child.recipe.template.id()];
            source.into_iter().chain(child.merge_names()).collect()
        }
        None => vec![path::file_name(change.id())],
    }
}

/// Whether no person has had a hand in what it changes.
fn is_generated(change: &Change, survey: &Survey) -> bool {
    change.effect.kind == Kind::Removal
        || (survey.child(change.id()).is_some()
            && survey.state.deployment(change.id()).is_some_and(Package::is_as_generated)
            && !survey.fleet.overrides.has_any(change.id()))
}

fn describe(set: &[&Change], waiting_by_name: &HashMap<&str, usize>, detail: Detail) -> Group {
    let (objects, values) = Values::of(set).shown(detail);
    let waiting: Vec<_> =
        set.iter().filter(|change| change.effect.awaits_approval).map(|change| change.id()).collect();
    Group {
        deployments: set.iter().map(|change| change.id().into()).collect(),
        objects,
        kind: set[0].effect.kind,
        values,
        approve: (!waiting.is_empty()).then(|| approve_command(&waiting, waiting_by_name)),
        awaiting_approval: waiting.into_iter().map(Into::into).collect(),
    }
}

/// A glob stands for many IDs only if it matches no other deployment that waits.
fn approve_command(ids: &[&str], waiting_by_name: &HashMap<&str, usize>) -> String {
    let mut by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for id in ids {
        by_name.entry(path::file_name(id)).or_default().push(id);
    }
    let mut patterns = Vec::new();
    for (name, ids) in by_name {
        let are_all = waiting_by_name.get(name) == Some(&ids.len()) && ids.iter().all(|id| id.contains('/'));
        if are_all && ids.len() > MOST_SPELT_OUT {
            patterns.push(format!("*/{}", globset::escape(name)));
        } else {
            patterns.extend(ids.into_iter().map(String::from));
        }
    }
    deployment_command("approve", patterns.iter().map(String::as_str))
}
