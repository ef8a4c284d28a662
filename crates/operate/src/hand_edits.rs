//! Tells a deployment's hand edits from the changes that its inputs have had since.

use fleet::Package;
use fleet::difference::{field_digest, fields, taking};
use fleet::objects::is_object;
use nephio::Kinds;
use sdk::{Finding, Result};

/// How many sets of fields are tried, in search of those that were edited.
const MOST_TRIES: usize = 4096;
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
    // If giving some fields today's values restores the data that were generated, those are the edits.
    let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
    for next in 0..MOST_TRIES {
        let Some(set) = sets.get(next).cloned() else { break };
        let mut undone = edited.clone();
        undone.resources = taking(&edited.resources, &fresh.resources, &mut |field, _| {
            set.iter().any(|&place| differing[place] == field)
        })?;
        if generated == Some(undone.data_digest()) {
            return Ok(Some(set.into_iter().map(|place| &differing[place]).collect()));
        }
        let larger = (set.last().map_or(0, |last| last + 1)..differing.len())
            .map(|place| [&set[..], &[place]].concat());
        sets.extend(larger.take(MOST_TRIES.saturating_sub(sets.len())));
    }
    Ok(None)
}
