//! What approving a deployment would change on its cluster. No program is run for it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use nephio::Kinds;
use sdk::{Resource, Result};

use super::{Effect, Kind, ObjectChange};
use fleet::schedule::{self, Standing, State};
use fleet::{Fleet, Package};

pub enum Verdict {
    Approvable(Effect),
    /// It cannot be approved yet, for this reason.
    Unprepared(String),
    NeedsNoApproval,
}

pub struct Reviewer<'f> {
    fleet: &'f Fleet,
    /// By deployment: its objects in `clusters/`, and whether each has other owners too.
    outputs: HashMap<&'f str, Vec<(&'f Resource, bool)>>,
}

impl<'f> Reviewer<'f> {
    pub fn new(fleet: &'f Fleet) -> Result<Self> {
        let mut outputs: HashMap<_, Vec<_>> = HashMap::default();
        for output in &fleet.outputs {
            let owners: Vec<_> = fleet.ledger.owners(output)?.collect();
            for &owner in &owners {
                outputs.entry(owner).or_default().push((output, owners.len() > 1));
            }
        }
        Ok(Self { fleet, outputs })
    }

    pub fn judge(&self, package: &Package) -> Result<Verdict> {
        let standing = Standing::of(package, self.fleet)?;
        let (objects, kind) = match standing.state {
            State::AwaitingApproval => {
                let kind = if self.outputs.contains_key(&*package.id) { Kind::Change } else { Kind::First };
                (schedule::preview(package, self.fleet.settings.helm)?, kind)
            }
            State::AwaitingRemoval => (Vec::new(), Kind::Removal),
            State::AwaitingPreparation | State::Failed => {
                return Ok(Verdict::Unprepared(standing.reason(&package.id)));
            }
            _ => return Ok(Verdict::NeedsNoApproval),
        };
        let changes = self.changes(&package.id, &objects);
        Ok(Verdict::Approvable(Effect {
            deployment: package.id.clone(),
            kind,
            awaits_approval: true,
            changes,
        }))
    }

    /// The objects of the other deployments of its site.
    fn neighbours<'a>(&'a self, deployment: &'a str) -> impl Iterator<Item = &'a Resource> {
        let of_site = self.fleet.deployments_of(sdk::path::directory(deployment));
        let others = of_site.filter(move |package| package.id != deployment);
        others.filter_map(|package| self.outputs.get(&*package.id)).flatten().map(|(output, _)| *output)
    }

    /// From a deployment's output to `objects`.
    fn changes(&self, deployment: &str, objects: &[Resource]) -> Vec<ObjectChange> {
        let mut by_name: BTreeMap<String, (Option<&Resource>, Option<&Resource>)> = BTreeMap::new();
        // What a chart gave is not known to go, since Helm has not run.
        let has_chart = objects.iter().any(|object| object.identity().is_helm_chart());
        for &(output, is_shared) in self.outputs.get(deployment).into_iter().flatten() {
            // What another deployment needs too stays on the cluster.
            let stays = is_shared
                || (has_chart && output.document().text().contains("# Source: "))
                || schedule::is_needed(output, self.neighbours(deployment).chain(objects));
            by_name.insert(output.identity().to_string(), (Some(output), stays.then_some(output)));
        }
        for object in objects {
            by_name.entry(object.identity().to_string()).or_default().1 = Some(object);
        }
        by_name.into_values().filter_map(|(before, after)| ObjectChange::between(before, after)).collect()
    }
}
