//! Tells a deployment's hand edits from the changes that its inputs have had since.

use std::collections::BTreeSet;
use std::ops::Range;

use fleet::Package;
use fleet::difference::{field_digest, fields, pairs, taking};
use fleet::objects::is_object;
use foldhash::HashMap;
use nephio::Kinds;
use sdk::{Finding, Resource, Result};
use yaml::Digest;

/// How many sets of each sort are tried, in search of the fields that were edited.
const MOST_TRIES: usize = 1024;
/// How many fields a refusal spells out.
const MOST_LISTED: usize = 5;

/// The `fresh` deployment, which today's inputs generate, with the hand edits of the `edited` one.
pub fn with_hand_edits(fresh: &Package, edited: &Package) -> Result<Package> {
    let differing = fields(&fresh.resources, &edited.resources)?;
    let Some(own) = edited_among(&differing, fresh, edited)? else {
        return Err(Finding::error(format!(
            "its hand edits cannot be told from the changes of its inputs, among {}; write the override with \
             `kweave edit {1}`, and then run `kweave reset {1}`",
            differing[..differing.len().min(MOST_LISTED)].join(", "),
            edited.id
        ))
        .in_file(&edited.directory));
    };
    for resource in fresh.resources.iter().chain(&edited.resources) {
        let name = resource.identity().to_string();
        let is_edited = own.iter().any(|field| {
            field.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(": "))
        });
        if is_edited && !is_object(resource)? && !resource.identity().is_helm_chart() {
            return Err(resource.error("it was edited by hand, but reaches no cluster, so no override can keep that; move the edit into a Placement's merge"));
        }
    }
    let mut kept = fresh.clone();
    kept.resources =
        taking(&fresh.resources, &edited.resources, &mut |field, _| own.iter().any(|own| *own == field))?;
    // SOPS signs the order of a file's objects too.
    kept.resources.sort_by_key(|resource| resource.is_encrypted().then(|| resource.index()));
    Ok(kept)
}

/// Those of the `differing` fields that a person has edited, if that is known or can be proved.
fn edited_among<'f>(
    differing: &'f [String],
    fresh: &Package,
    edited: &Package,
) -> Result<Option<Vec<&'f String>>> {
    let generated = edited.state.generated;
    if generated == Some(fresh.data_digest()) {
        return Ok(Some(differing.iter().collect()));
    }
    if let Some(edit) = edited.state.hand_edit.as_ref().filter(|edit| edit.data == Some(edited.data_digest()))
    {
        let recorded: Vec<_> =
            differing.iter().filter(|field| edit.fields.contains(&field_digest(field))).collect();
        if !recorded.is_empty() && recorded.len() == edit.fields.len() {
            return Ok(Some(recorded));
        }
    }
    let mut undoing = Undoing::new(differing, fresh, edited)?;
    for set in likely_sets(differing) {
        if generated == Some(undoing.digest(&set)?) {
            return Ok(Some(
                differing.iter().zip(set).filter(|(_, is_in)| *is_in).map(|(field, _)| field).collect(),
            ));
        }
    }
    Ok(None)
}

/// Sets of the fields, each as a flag for every field. One hand tends to change the same key in several
/// objects, so whole keys come first. Then come few edits, and few changes of the inputs.
fn likely_sets(fields: &[String]) -> impl Iterator<Item = Vec<bool>> {
    let keys: Vec<_> = fields.iter().map(|field| field.rsplit(['.', ' ']).next()).collect();
    let distinct = Vec::from_iter(BTreeSet::from_iter(&keys));
    let by_key = keys.iter().map(|key| distinct.partition_point(|other| *other < key)).collect();
    let groupings: [(Vec<_>, _); 2] = [(by_key, distinct.len()), ((0..fields.len()).collect(), fields.len())];
    groupings.into_iter().flat_map(|(groups, count)| {
        small_subsets(count).into_iter().flat_map(move |chosen| {
            [true, false].map(|side| groups.iter().map(|group| chosen.contains(group) == side).collect())
        })
    })
}

/// Of the numbers below `count`, the smallest first.
fn small_subsets(count: usize) -> Vec<Vec<usize>> {
    let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
    for next in 0..MOST_TRIES {
        let Some(set) = sets.get(next).cloned() else { break };
        let larger =
            (set.last().map_or(0, |last| last + 1)..count).map(|place| [&set[..], &[place]].concat());
        sets.extend(larger.take(MOST_TRIES.saturating_sub(sets.len())));
    }
    sets
}

/// Gives some fields of an edited deployment today's values. If that restores the data that were
/// generated, those fields are the edits.
struct Undoing<'a> {
    fields: &'a [String],
    parts: Vec<Part<'a>>,
}

/// One resource, in each version that has it.
struct Part<'a> {
    edited: &'a [Resource],
    fresh: &'a [Resource],
    /// Where its fields are among all.
    places: Range<usize>,
    /// Its digest, by which of its fields are undone.
    tried: HashMap<Vec<bool>, Option<Digest>>,
}

impl<'a> Undoing<'a> {
    fn new(differing: &'a [String], fresh: &'a Package, edited: &'a Package) -> Result<Self> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for (fresh, edited) in pairs(&fresh.resources, &edited.resources) {
            let [fresh, edited] = [fresh, edited].map(|found| found.map_or(&[][..], std::slice::from_ref));
            let places = start..start + fields(fresh, edited)?.len();
            start = places.end;
            parts.push(Part { edited, fresh, places, tried: HashMap::default() });
        }
        Ok(Self { fields: differing, parts })
    }

    /// The deployment's data digest with these fields undone.
    fn digest(&mut self, set: &[bool]) -> Result<Digest> {
        let mut digests = Vec::new();
        for part in &mut self.parts {
            let (own, flags) = (&self.fields[part.places.clone()], &set[part.places.clone()]);
            if !part.tried.contains_key(flags) {
                let undone = taking(part.edited, part.fresh, &mut |field, _| {
                    own.iter().zip(flags).any(|(own, is_undone)| *is_undone && own == field)
                })?;
                let digest = undone.first().map(|resource| resource.digest_without(fleet::is_bookkeeping));
                part.tried.insert(flags.to_vec(), digest);
            }
            digests.extend(part.tried[flags]);
        }
        Ok(Digest::of_all(digests))
    }
}
