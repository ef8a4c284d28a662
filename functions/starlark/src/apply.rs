//! Gives the resources the data that a script made of them, and keeps the rest of their text.

use std::collections::HashMap;

use sdk::annotations::{ID, INDEX, LEGACY_ID, LEGACY_INDEX, LEGACY_PATH, PATH};
use sdk::{Finding, Identity, Resource, ResourceList, Result};
use yaml::parallel;

use crate::data;
use crate::worker::Item;

/// The annotations through which a script moves a resource.
const PLACE: [&str; 4] = [PATH, LEGACY_PATH, INDEX, LEGACY_INDEX];

pub fn items(old: &[Resource], items: Vec<Item>) -> Result<Vec<Resource>> {
    let versions = parallel::map(items.iter().enumerate(), |(place, item)| {
        let version = data::parse(&item.yaml).map_err(Finding::from).and_then(Resource::new);
        version
            .map_err(|error| Finding::error(format!("after the script, items[{place}]: {}", error.message())))
    });
    let versions = versions.into_iter().collect::<Result<Vec<_>>>()?;
    let origins = origins(old, &items, &versions);
    let resources = parallel::map(versions.into_iter().zip(origins), |(version, origin)| match origin {
        Some(origin) => updated(&old[origin], &version),
        None => Ok(placed(version)),
    });
    resources.into_iter().collect()
}

/// What tells that a dict which the script built anew is a version of an old resource.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    Identity(&'a Identity),
    OrchestratorsId(&'a str),
}

/// For each version, the place of the old resource that it succeeds. None is succeeded twice.
fn origins<'a>(old: &'a [Resource], items: &[Item], versions: &'a [Resource]) -> Vec<Option<usize>> {
    let mut is_taken = vec![false; old.len()];
    let mut take = |place: &usize| !std::mem::replace(&mut is_taken[*place], true);
    let mut origins: Vec<_> = items.iter().map(|item| item.origin.filter(&mut take)).collect();

    let likenesses: [fn(&'a Resource) -> Option<Likeness<'a>>; 2] = [
        |resource| Some(Likeness::Identity(resource.identity())),
        |resource| {
            [ID, LEGACY_ID]
                .iter()
                .find_map(|key| resource.annotation(key).ok()?)
                .map(Likeness::OrchestratorsId)
        },
    ];
    for likeness_of in likenesses {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (place, resource) in old.iter().enumerate().rev() {
            if let Some(likeness) = likeness_of(resource) {
                places.entry(likeness).or_default().push(place);
            }
        }
        for (origin, version) in origins.iter_mut().zip(versions).filter(|(origin, _)| origin.is_none()) {
            if let Some(candidates) = likeness_of(version).and_then(|likeness| places.get_mut(&likeness)) {
                *origin = std::iter::from_fn(|| candidates.pop()).find(&mut take);
            }
        }
    }
    origins
}

fn updated(old: &Resource, version: &Resource) -> Result<Resource> {
    let mut moves = Vec::new();
    for key in PLACE {
        let wanted = version.annotation(key)?;
        if wanted.is_some() && wanted != old.annotation(key)? {
            moves.push((key, wanted));
        }
    }
    old.with_data_of(version)?.annotated(&moves)
}

/// A new resource, in the file that its annotations ask for.
fn placed(new: Resource) -> Resource {
    let path = ResourceList::paths_of(&new).next().map(str::to_owned);
    match path {
        Some(path) => new.with_path(path),
        None => new,
    }
}
