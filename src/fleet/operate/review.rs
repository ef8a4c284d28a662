//! What approving a deployment would change on its cluster.

use std::collections::BTreeMap;

use foldhash::HashMap;
use nephio::Kinds;
use nephio::annotations::DEPLOYMENT;
use sdk::{Resource, Result};

use crate::fleet::schedule::{self, Standing, State};
use crate::fleet::{Fleet, Package};

pub enum Verdict {
    Approvable(Effect),
    /// It cannot be approved yet, for this reason.
    Unprepared(String),
    NeedsNoApproval,
}

pub struct Effect {
    pub deployment: String,
    pub is_removal: bool,
    /// By name.
    pub changes: Vec<ObjectChange>,
}

/// An object without the annotation that names its owners. `None` where it does not exist.
#[derive(Default)]
pub struct ObjectChange {
    /// Such as `Deployment.apps shop/web`.
    pub name: String,
    pub before: Option<Resource>,
    pub after: Option<Resource>,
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
        let (objects, is_removal) = match standing.state {
            State::AwaitingApproval => (schedule::preview(package, self.fleet.settings.helm)?, false),
            State::AwaitingRemoval => (Vec::new(), true),
            State::AwaitingPreparation => return Ok(Verdict::Unprepared(standing.reason)),
            _ => return Ok(Verdict::NeedsNoApproval),
        };
        let changes = self.changes(&package.id, objects)?;
        Ok(Verdict::Approvable(Effect { deployment: package.id.clone(), is_removal, changes }))
    }

    /// The objects of the other deployments of its site.
    fn neighbours<'a>(&'a self, deployment: &'a str) -> impl Iterator<Item = &'a Resource> {
        let site = sdk::path::directory(deployment);
        let of_site = self.fleet.deployments.range(format!("{site}/")..).map(|(id, _)| id.as_str());
        let others = of_site
            .take_while(move |id| sdk::path::below(site, id).is_some())
            .filter(move |id| *id != deployment);
        others.filter_map(|id| self.outputs.get(id)).flatten().map(|(output, _)| *output)
    }

    /// From a deployment's output to `objects`.
    fn changes(&self, deployment: &str, objects: Vec<Resource>) -> Result<Vec<ObjectChange>> {
        let mut by_name: BTreeMap<String, ObjectChange> = BTreeMap::new();
        // What a chart gave is not known to go, since Helm has not run.
        let has_chart = objects.iter().any(|object| object.identity().is_helm_chart());
        for &(output, is_shared) in self.outputs.get(deployment).into_iter().flatten() {
            let object = output.annotated(&[(DEPLOYMENT, None)])?.copy()?;
            let change = by_name.entry(object.identity().to_string()).or_default();
            // What another deployment needs too stays on the cluster.
            let stays = is_shared
                || (has_chart && output.document().text().contains("# Source: "))
                || schedule::is_needed(output, self.neighbours(deployment).chain(&objects));
            change.after = stays.then(|| object.clone());
            change.before = Some(object);
        }
        for object in objects {
            let change = by_name.entry(object.identity().to_string()).or_default();
            change.after = Some(object);
        }
        let mut changes = Vec::new();
        for (name, change) in by_name {
            if change.before.as_ref().map(Resource::digest) != change.after.as_ref().map(Resource::digest) {
                changes.push(ObjectChange { name, ..change });
            }
        }
        Ok(changes)
    }
}
