//! Compares `clusters/` at some time with what a render leaves there when it assumes every approval.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use fleet::standing::{Phase, Standing};
use fleet::{FleetState, Package, judge};
use foldhash::{HashMap, HashSet};
use nephio::Area;
use sdk::{Resource, Result, path};

use super::{Blocked, Detail, Effect, Kind, ObjectChange, Overridden, Review, group};
use crate::DeploymentStatus;

/// An object in `clusters/`, and whom it is there for.
struct Owned<'a> {
    resource: &'a Resource,
    /// Joined by commas. What kweave did not write counts as its file's.
    owners: Cow<'a, str>,
}

/// By site. What kweave did not write is listed under its directory.
fn by_site(state: &FleetState) -> Result<HashMap<&str, Vec<Owned<'_>>>> {
    let (clusters, mut sites) =
        (state.fleet.directory_of(Area::Clusters, ""), HashMap::<_, Vec<_>>::default());
    let of_sites =
        state.sites.values().flat_map(|site| site.objects.iter().map(move |object| (Some(site), object)));
    for (site, resource) in of_sites.chain(state.loose.iter().map(|object| (None, object))) {
        let file = path::below(&clusters, resource.file()).unwrap_or_default();
        let (id, owners) = match site.zip(site.map(|site| site.owners(resource, file)).transpose()?.flatten())
        {
            Some((site, owners)) => (site.id.as_str(), owners),
            None => (path::directory(file), file.into()),
        };
        sites.entry(id).or_default().push(Owned { resource, owners });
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
    state: &'f FleetState,
    effects: BTreeMap<String, Effect>,
    blocked: BTreeMap<(Phase, String), Vec<String>>,
    /// By field, the IDs of the deployments.
    overridden: BTreeMap<String, Vec<String>>,
}

impl<'f> Forecast<'f> {
    /// Of `before`, only the objects and records count.
    pub fn new(before: &FleetState, state: &'f FleetState) -> Result<Self> {
        let (old, new) = (by_site(before)?, by_site(state)?);
        let sites: HashSet<_> = old.keys().chain(new.keys()).collect();
        let effects = yaml::parallel::map(sites, |site| {
            let [before, after] = [&old, &new].map(|sites| sites.get(site).map_or(&[][..], Vec::as_slice));
            compare(before, after)
        });
        let effects =
            effects.into_iter().flatten().map(|effect| (effect.deployment.clone(), effect)).collect();
        let mut forecast = Self { state, effects, blocked: BTreeMap::new(), overridden: BTreeMap::new() };
        for package in state.deployments() {
            forecast.note_state(package)?;
            forecast.note_overridden(&package.id, before);
        }
        Ok(forecast)
    }

    fn note_state(&mut self, package: &Package) -> Result<()> {
        let id = &package.id;
        let mut awaits_approval = !package.state.approval.is_given;
        if let Some(standing) = self.obstacle(package)? {
            self.blocked.entry((standing.phase, standing.cause())).or_default().push(id.clone());
            // One that has diverged is still scheduled, as it is.
            awaits_approval &= standing.phase == Phase::Diverged && self.effects.contains_key(id);
        }
        if awaits_approval {
            let kind = if package.state.is_removed { Kind::Removal } else { Kind::Change };
            let unchanged = || Effect { deployment: id.clone(), kind, awaits_approval, changes: Vec::new() };
            self.effects.entry(id.clone()).or_insert_with(unchanged).awaits_approval = true;
        }
        Ok(())
    }

    fn note_overridden(&mut self, id: &str, before: &FleetState) {
        let Some((old, new)) = before.record_of(id).zip(self.state.record_of(id)) else { return };
        for (field, value) in &new.output.hidden {
            if old.output.hidden.get(field).is_some_and(|earlier| earlier != value) {
                self.overridden.entry(field.clone()).or_default().push(id.into());
            }
        }
    }

    /// What stands in a deployment's way even when it is approved.
    fn obstacle(&self, package: &Package) -> Result<Option<Standing>> {
        let standing = match self
            .state
            .record_of(&package.id)
            .and_then(|record| Some((record.phase?, &record.reason)))
        {
            Some((Phase::Scheduled, _)) => return Ok(None),
            Some((phase @ (Phase::Held | Phase::Failed), Some(reason))) => {
                Standing::new(phase, reason.clone())
            }
            _ if self.state.fleet.is_frozen(&package.id) => judge::frozen(Standing::SCHEDULED, false),
            _ => DeploymentStatus::of(package, self.state)?.standing,
        };
        let unhindered = [Phase::Scheduled, Phase::Unsited, Phase::AwaitingApproval, Phase::AwaitingRemoval];
        Ok((!unhindered.contains(&standing.phase)).then_some(standing))
    }

    /// The IDs of the deployments that there are, and of those that go.
    pub fn ids(&self) -> BTreeSet<&str> {
        self.state
            .deployments()
            .map(|package| &package.id)
            .chain(self.effects.keys())
            .map(String::as_str)
            .collect()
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
        let mut overridden = Vec::new();
        for (field, mut deployments) in self.overridden {
            deployments.retain(|id| is_chosen(id));
            if !deployments.is_empty() {
                overridden.push(Overridden { field, deployments });
            }
        }
        Ok(Review { groups: group(&effects, self.state, detail)?, blocked, overridden })
    }
}
