//! Gathers the deployments that change alike.
//!
//! Deployments that one Placement makes from the same template and merges can differ only by their
//! sites, unless a person has edited one. So changes of one shape among those form a group, whatever
//! their values. Any others must have the very same lines, which leaves the odd one out by itself.

use std::cell::LazyCell;
use std::hash::Hash;

use foldhash::HashMap;
use sdk::{Result, path};
use yaml::Digest;

use super::changes::{self, Change};
use super::values::Values;
use super::{Detail, Effect, Extent, Group, Kind, Stage};
use crate::Survey;
use fleet::{FleetState, Package};

/// An ID is long enough that nobody can make another change that has it.
const ID_DIGITS: usize = 20;

/// The ID of the group that has these effects.
pub fn change_id<'e>(effects: impl IntoIterator<Item = &'e Effect>) -> String {
    Digest::of_all(yaml::parallel::map(Vec::from_iter(effects), Effect::digest)).short(ID_DIGITS)
}

/// The groups of effects that all wait. `effects` are in the order of their IDs.
pub fn group(effects: &[Effect], state: &FleetState, detail: Detail) -> Result<Vec<Group>> {
    narrowed(effects, Stage::Waiting, state, &Narrowing { is_chosen: &|_| true, is_new: &|_| true }, detail)
}

/// Which effects a review is about.
pub struct Narrowing<'n> {
    pub is_chosen: &'n dyn Fn(&Effect) -> bool,
    pub is_new: &'n dyn Fn(&Effect) -> bool,
}

/// Groups are formed from all effects and without any detail, and only then narrowed. So `approve`
/// finds a group again, whatever else the review was asked to show.
pub fn narrowed(
    effects: &[Effect],
    stage: Stage,
    state: &FleetState,
    narrowing: &Narrowing,
    detail: Detail,
) -> Result<Vec<Group>> {
    if !effects.iter().any(|effect| (narrowing.is_chosen)(effect) && (narrowing.is_new)(effect)) {
        return Ok(Vec::new());
    }
    let (changes, mut groups) =
        (changes::of_effects(&Vec::from_iter(effects), Detail::default())?, Vec::new());
    for mut set in alike(&changes, state) {
        let mut extent = Extent::Whole;
        for (test, narrower) in [(narrowing.is_chosen, Extent::Chosen), (narrowing.is_new, Extent::New)] {
            if set.extract_if(.., |change| !test(change.effect)).count() > 0 {
                extent = narrower;
            }
        }
        if set.is_empty() {
            continue;
        }
        if !detail.is_full && !detail.shows_secrets {
            groups.push(describe(&set, stage, extent));
            continue;
        }
        let detailed = changes::of_effects(&Vec::from_iter(set.iter().map(|change| change.effect)), detail)?;
        let parts = partition(&detailed, |change| change.shape);
        let extent = if parts.len() > 1 { Extent::Part } else { extent };
        groups.extend(parts.iter().map(|part| describe(part, stage, extent)));
    }
    groups.sort_by(|first, second| {
        let key = |group: &'_ Group| group.deployments.len();
        key(first).cmp(&key(second)).then_with(|| first.deployments.cmp(&second.deployments))
    });
    Ok(groups)
}

fn alike<'c>(changes: &'c [Change<'c>], state: &FleetState) -> Vec<Vec<&'c Change<'c>>> {
    let survey = LazyCell::new(|| Survey::of(state));
    let (mut sets, mut rest) = (Vec::new(), Vec::new());
    for alike in partition(changes, |change| change.shape) {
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
    sets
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
    if change.effect.is_by_hand {
        return false;
    }
    change.effect.kind == Kind::Removal
        || (survey.child(change.id()).is_some()
            && survey.state.deployment(change.id()).is_some_and(Package::is_as_generated)
            && !survey.fleet.overrides.has_any(change.id()))
}

fn describe(set: &[&Change], stage: Stage, extent: Extent) -> Group {
    let (objects, values) = Values::of(set).shown();
    let waiting = set.iter().filter(|change| change.effect.awaits_approval);
    Group {
        change: change_id(set.iter().map(|change| change.effect)),
        stage,
        deployments: set.iter().map(|change| change.id().into()).collect(),
        objects,
        kind: set[0].effect.kind,
        values,
        awaiting_approval: waiting.map(|change| change.id().into()).collect(),
        approve: None,
        extent,
    }
}
