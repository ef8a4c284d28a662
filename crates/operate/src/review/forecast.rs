//! Compares `clusters/` at some time with what a render leaves there when it assumes every approval.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use nephio::Area;
use nephio::annotations::{APPROVED, REMOVED};
use sdk::{Resource, Result, path};

use super::{Blocked, Detail, Effect, Kind, ObjectChange, Review, group};
use crate::DeploymentStatus;
use fleet::schedule::{self, Ledger, Record, Standing, State};
use fleet::{Fleet, Package};

/// `clusters/` and `schedule.yaml` at one time.
pub struct Outputs(pub Vec<Resource>);

impl Outputs {
    /// The paths that hold them, for the fleet whose directory is `root`.
    pub fn paths(root: &str) -> [String; 2] {
        [Area::Clusters.directory(), schedule::FILE].map(|name| path::join(root, name))
    }

    pub fn among(root: &str, resources: &[Resource]) -> Self {
        let [clusters, ledger] = Self::paths(root);
        let belongs = |file: &str| file == ledger || path::below(&clusters, file).is_some();
        Self(resources.iter().filter(|resource| belongs(resource.file())).cloned().collect())
    }
}

/// An object in `clusters/`, and whom it is there for.
#[derive(Clone, Copy)]
struct Owned<'a> {
    resource: &'a Resource,
    /// Joined by commas. What kweave did not write counts as its directory's.
    owners: &'a str,
}

/// By site.
fn by_site<'a>(
    objects: &'a [Resource],
    ledger: &'a Ledger,
    clusters: &str,
) -> Result<HashMap<&'a str, Vec<Owned<'a>>>> {
    let mut sites: HashMap<_, Vec<_>> = HashMap::default();
    for resource in objects {
        let Some(file) = path::below(clusters, resource.file()) else { continue };
        let site_of = |owners: &'a str| path::directory(owners.split(',').next().unwrap_or_default());
        let recorded =
            ledger.owner_list(resource)?.filter(|owners| path::below(site_of(owners), file).is_some());
        let (site, owners) = match recorded {
            Some(owners) => (site_of(owners), owners),
            None => (path::directory(file), file),
        };
        sites.entry(site).or_default().push(Owned { resource, owners });
    }
    Ok(sites)
}

/// The effects on one site. An object that only moves to another deployment does not change.
fn compare(before: &[Owned], after: &[Owned]) -> Vec<Effect> {
    let is_same = |(old, new): (&Owned, &Owned)| old.resource.document() == new.resource.document();
    if before.len() == after.len() && before.iter().zip(after).all(is_same) {
        return Vec::new();
    }
    // Objects without a name are told apart by their data.
    let key = |object: &Owned| {
        let resource = object.resource;
        (resource.identity().to_string(), resource.name().is_empty().then(|| resource.digest()))
    };
    let mut pairs: BTreeMap<_, (Option<&Owned>, Option<&Owned>)> = BTreeMap::new();
    for old in before {
        pairs.entry(key(old)).or_default().0 = Some(old);
    }
    for new in after {
        pairs.entry(key(new)).or_default().1 = Some(new);
    }
    let mut changes: BTreeMap<&str, Vec<ObjectChange>> = BTreeMap::new();
    for (old, new) in pairs.into_values().filter(|(old, new)| !old.zip(*new).is_some_and(is_same)) {
        for owner in new.or(old).into_iter().flat_map(|object| object.owners.split(',')) {
            let change = ObjectChange::between(old.map(|old| old.resource), new.map(|new| new.resource));
            if let Some(change) = change {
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
        Effect { deployment: owner.into(), kind, awaits_approval: false, changes }
    };
    changes.into_iter().map(effect).collect()
}

pub struct Forecast<'f> {
    /// As that render has left it.
    fleet: &'f Fleet,
    effects: BTreeMap<String, Effect>,
    blocked: BTreeMap<(State, String), Vec<String>>,
}

impl<'f> Forecast<'f> {
    pub fn new(before: &Outputs, fleet: &'f Fleet) -> Result<Self> {
        let clusters = fleet.directory_of(Area::Clusters, "");
        let old_ledger = Ledger::find(fleet.root(), &before.0);
        old_ledger.check_version()?;
        let (old, new) =
            (by_site(&before.0, &old_ledger, &clusters)?, by_site(&fleet.outputs, &fleet.ledger, &clusters)?);
        let sites: HashSet<_> = old.keys().chain(new.keys()).collect();
        let effects = yaml::parallel::map(sites, |site| {
            let [before, after] = [&old, &new].map(|sites| sites.get(site).map_or(&[][..], Vec::as_slice));
            compare(before, after)
        });
        let effects =
            effects.into_iter().flatten().map(|effect| (effect.deployment.clone(), effect)).collect();
        let mut forecast = Self { fleet, effects, blocked: BTreeMap::new() };
        for package in fleet.deployments.values() {
            forecast.note_state(package)?;
        }
        Ok(forecast)
    }

    fn note_state(&mut self, package: &Package) -> Result<()> {
        let id = &package.id;
        let mut awaits_approval = !package.get(&APPROVED)?;
        if let Some(standing) = self.obstacle(package)? {
            self.blocked.entry((standing.state, standing.cause())).or_default().push(id.clone());
            // One that has diverged is still scheduled, as it is.
            awaits_approval &= standing.state == State::Diverged && self.effects.contains_key(id);
        }
        if awaits_approval {
            let kind = if package.get(&REMOVED)? { Kind::Removal } else { Kind::Change };
            let unchanged = || Effect { deployment: id.clone(), kind, awaits_approval, changes: Vec::new() };
            self.effects.entry(id.clone()).or_insert_with(unchanged).awaits_approval = true;
        }
        Ok(())
    }

    /// What stands in a deployment's way even when it is approved.
    fn obstacle(&self, package: &Package) -> Result<Option<Standing>> {
        let standing = match self.fleet.ledger.get(&package.id) {
            Some(record) if record.is_scheduled => return Ok(None),
            Some(Record { stop: Some(stop), .. }) => stop.clone(),
            _ if self.fleet.is_frozen(&package.id) => Standing::SCHEDULED.frozen(),
            _ => DeploymentStatus::of(package, self.fleet)?.standing,
        };
        let unhindered = [State::Scheduled, State::Unsited, State::AwaitingApproval, State::AwaitingRemoval];
        Ok((!unhindered.contains(&standing.state)).then_some(standing))
    }

    /// The IDs of the deployments that there are, and of those that go.
    pub fn ids(&self) -> BTreeSet<&str> {
        self.fleet.deployments.keys().chain(self.effects.keys()).map(String::as_str).collect()
    }

    /// Of the deployments whose IDs `is_chosen` accepts.
    pub fn review(self, is_chosen: impl Fn(&str) -> bool, detail: Detail) -> Result<Review> {
        let effects: Vec<_> =
            self.effects.into_values().filter(|effect| is_chosen(&effect.deployment)).collect();
        let mut blocked = Vec::new();
        for ((state, reason), mut deployments) in self.blocked {
            deployments.retain(|id| is_chosen(id));
            if !deployments.is_empty() {
                blocked.push(Blocked { state, reason, deployments });
            }
        }
        Ok(Review { groups: group(&effects, self.fleet, detail)?, blocked })
    }
}
