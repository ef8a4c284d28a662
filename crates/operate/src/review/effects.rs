//! Compares the objects in `clusters/` at two times.

use std::borrow::Cow;
use std::collections::BTreeMap;

use fleet::FleetState;
use fleet::objects::digest_of_output;
use foldhash::{HashMap, HashSet};
use nephio::Area;
use sdk::{Resource, Result, path};

use super::{Effect, Kind, ObjectChange};

/// By the ID of the deployment. What kweave did not write counts as its file's, such as `paris/extra.yaml`.
pub type Effects = BTreeMap<String, Effect>;

/// An object in `clusters/`, and whom it is there for.
struct Owned<'a> {
    resource: &'a Resource,
    /// Joined by commas.
    owners: Cow<'a, str>,
}

pub fn between(before: &FleetState, after: &FleetState) -> Result<Effects> {
    let (old, new) = (by_site(before)?, by_site(after)?);
    let sites: HashSet<_> = old.keys().chain(new.keys()).collect();
    let effects = yaml::parallel::map(sites, |site| {
        let [before, after] = [&old, &new].map(|sites| sites.get(site).map_or(&[][..], Vec::as_slice));
        compare(before, after)
    });
    Ok(effects.into_iter().flatten().map(|effect| (effect.deployment.clone(), effect)).collect())
}

/// What lies in no site is listed under its directory.
fn by_site(state: &FleetState) -> Result<HashMap<&str, Vec<Owned<'_>>>> {
    let clusters = state.fleet.directory_of(Area::Clusters, "");
    let of_sites = yaml::parallel::map(state.sites.values(), |site| {
        let owned = site.objects.iter().map(|resource| {
            let file = path::below(&clusters, resource.file()).unwrap_or_default();
            Ok(Owned { resource, owners: site.owners(resource, file)?.unwrap_or(file.into()) })
        });
        Ok((site.id.as_str(), owned.collect::<Result<_>>()?))
    });
    let mut sites: HashMap<_, Vec<_>> = of_sites.into_iter().collect::<Result<_>>()?;
    for resource in &state.loose {
        let file = path::below(&clusters, resource.file()).unwrap_or_default();
        sites.entry(path::directory(file)).or_default().push(Owned { resource, owners: file.into() });
    }
    Ok(sites)
}

/// The effects on one site. An object that only moves to another deployment does not change.
fn compare(before: &[Owned], after: &[Owned]) -> Vec<Effect> {
    let is_same = |(old, new): (&Owned, &Owned)| old.resource.document() == new.resource.document();
    if before.len() == after.len() && before.iter().zip(after).all(is_same) {
        return Vec::new();
    }
    let mut by_name: BTreeMap<String, [Vec<&Owned>; 2]> = BTreeMap::new();
    for (time, objects) in [before, after].into_iter().enumerate() {
        for object in objects {
            by_name.entry(object.resource.identity().to_string()).or_default()[time].push(object);
        }
    }
    let mut changes: BTreeMap<&str, Vec<ObjectChange>> = BTreeMap::new();
    for (old, new) in by_name.into_values().flat_map(versions) {
        if old.zip(new).is_some_and(is_same) {
            continue;
        }
        for owner in new.or(old).into_iter().flat_map(|object| object.owners.split(',')) {
            if let Some(change) =
                ObjectChange::between(old.map(|old| old.resource), new.map(|new| new.resource))
            {
                changes.entry(owner).or_default().push(change);
            }
        }
    }
    let [had_output, has_output]: [HashSet<&str>; 2] =
        [before, after].map(|objects| objects.iter().flat_map(|object| object.owners.split(',')).collect());
    let effect = |(owner, changes): (&str, Vec<ObjectChange>)| {
        let kind = if !had_output.contains(owner) && changes.iter().all(|change| change.before.is_none()) {
            Kind::First
        } else if has_output.contains(owner) {
            Kind::Change
        } else {
            Kind::Removal
        };
        Effect::new(owner, kind, changes)
    };
    changes.into_iter().map(effect).collect()
}

type Versions<'o> = (Option<&'o Owned<'o>>, Option<&'o Owned<'o>>);

/// Pairs the old and new objects of one name. A site has several where they have no name, or where a
/// person has added a copy, which must not pass for the original.
fn versions<'o>([mut old, mut new]: [Vec<&'o Owned<'o>>; 2]) -> Vec<Versions<'o>> {
    let mut pairs = Vec::new();
    if old.len() > 1 || new.len() > 1 {
        let tests: [fn(&Resource, &Resource) -> bool; 3] = [
            |old, new| old.file() == new.file() && digest_of_output(old) == digest_of_output(new),
            |old, new| digest_of_output(old) == digest_of_output(new),
            |old, new| old.file() == new.file(),
        ];
        for is_version in tests {
            new.retain(|&later| {
                let found = old.iter().position(|earlier| is_version(earlier.resource, later.resource));
                pairs.extend(found.map(|place| (Some(old.remove(place)), Some(later))));
                found.is_none()
            });
        }
    }
    pairs.extend(
        (0..old.len().max(new.len())).map(|place| (old.get(place).copied(), new.get(place).copied())),
    );
    pairs
}
