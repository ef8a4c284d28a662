//! The conflicts that stay open while a fleet's functions run.
//!
//! Functions see resources and nothing else, so the command notes these in one more resource, which
//! is never written to disk.

use std::collections::BTreeMap;

use fleet::objects::SHARED;
use fleet::{FleetState, SiteState, site_of};
use nephio::Area;
use sdk::{GROUP, Resource, Result, path};
use serde::{Deserialize, Serialize};
use yaml::Value;

use crate::ledger::{self, Ledger};

const KIND: &str = "MergeConflicts";
const FILE: &str = "merge-conflicts.yaml";

/// Those of one fleet.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conflicts {
    /// The IDs of the deployments whose conflicts may hold a hand edit.
    pub(super) deployments: Vec<String>,
    /// The files in `clusters/`, from the fleet's directory, each with the owners that it names.
    pub(super) outputs: BTreeMap<String, Vec<String>>,
    /// Whether `schedule.yaml` has a conflict. Scheduling settles that.
    pub(super) has_ledger: bool,
    /// Its other side.
    #[serde(skip)]
    pub(super) their_ledger: Ledger,
}

/// What must stay as Git left it, with paths from the root.
#[derive(Default)]
pub struct Unsettled {
    /// The directories of deployments, each with its ID.
    pub deployments: BTreeMap<String, String>,
    /// Files in `clusters/`, each with its owners' IDs.
    pub outputs: BTreeMap<String, Vec<String>>,
    pub ledgers: Vec<String>,
}

fn place(root: &str, resources: &[Resource]) -> Option<usize> {
    let file = path::join(root, FILE);
    resources.iter().position(|resource| resource.file() == file && resource.is(GROUP, KIND))
}

/// Whether the owner is a schedule plugin, and scheduling has left its conflict open.
fn is_kept_addition(owner: &str, state: &FleetState) -> bool {
    state.deployment(owner).is_none()
        && state.site_of(owner).is_some_and(|site| site.conflicted.contains(owner))
}

/// The deployments to name for a conflict in this owner's objects. What a schedule plugin adds is
/// approved with any deployment of its site that waits.
fn approvers_of(owner: &str, state: &FleetState) -> Vec<String> {
    let site = state.deployments_of(site_of(owner)).filter(|package| !package.state.approval.is_given);
    let waiting: Vec<_> = site.map(|package| package.id.clone()).collect();
    if is_kept_addition(owner, state) && !waiting.is_empty() { waiting } else { vec![owner.into()] }
}

impl Conflicts {
    pub fn find(root: &str, resources: &[Resource]) -> Result<Self> {
        let Some(note) = place(root, resources).map(|place| &resources[place]) else {
            return Ok(Self::default());
        };
        Ok(Self { their_ledger: ledger::read(note.root()), ..note.spec()? })
    }

    pub(super) fn note(
        &self,
        root: &str,
        their_ledger: Option<&Resource>,
        resources: &mut Vec<Resource>,
    ) -> Result<()> {
        if self.deployments.is_empty() && self.outputs.is_empty() && !self.has_ledger {
            return Ok(());
        }
        let spec = serde_json::to_value(self).map_err(|error| error.to_string())?;
        let sites = their_ledger
            .and_then(|ledger| ledger.root().get("sites").ok()?)
            .map(|sites| ("sites", sites.into()));
        let note =
            Resource::local(KIND, "conflicts", [("spec", Value::from(spec))].into_iter().chain(sites))?;
        resources.push(note.with_path(path::join(root, FILE)));
        Ok(())
    }

    /// The IDs of the deployments that have objects in a file, by its annotations or its directory.
    fn owners<'a>(
        file: &'a str,
        named: &'a [String],
        state: &'a FleetState,
    ) -> impl Iterator<Item = &'a str> {
        let below = path::below(Area::Clusters.directory(), file).unwrap_or_default();
        let is_here = move |owner: &&str| path::below(site_of(owner), below).is_some();
        let holder =
            path::ancestors(below).find(|id| state.deployment(id).is_some() || state.record_of(id).is_some());
        named.iter().map(String::as_str).filter(is_here).chain(holder)
    }

    /// Tells the fleet's state of them.
    pub fn mark(self, state: &mut FleetState) {
        for id in &self.deployments {
            state.deployment_mut(id).into_iter().for_each(|package| package.state.has_conflict = true);
        }
        for (file, named) in &self.outputs {
            for owner in Vec::from_iter(Self::owners(file, named, state).map(String::from)) {
                let site = state
                    .sites
                    .entry(site_of(&owner).into())
                    .or_insert_with(|| SiteState::new(site_of(&owner)));
                site.has_shared_conflict |= path::file_name(path::directory(file)) == SHARED;
                site.conflicted.insert(owner);
            }
        }
        // The objects may be whole, and only their record from the other side.
        for (id, entry) in self.their_ledger {
            let Some(site) = state.sites.get_mut(&id) else { continue };
            for (name, theirs) in entry.record.deployments {
                let ours = site.record.get_or_insert_default().deployments.entry(name).or_default();
                if theirs.output.seal.is_some() && theirs.output.seal != ours.output.seal {
                    ours.other_side = Some(theirs.output);
                }
            }
        }
    }

    /// After scheduling: forgets the conflicts in the files that it has written anew.
    pub fn keep_unsettled(state: &FleetState, resources: &mut Vec<Resource>) -> Result<()> {
        let root = state.fleet.root();
        let mut open = Self::find(root, resources)?;
        let Some(place) = place(root, resources) else { return Ok(()) };
        resources.remove(place);
        let stays = |owner: &str| {
            let has_shared = |site: &SiteState| {
                site.has_shared_conflict
                    && site.records().any(|(id, record)| record.is_mixed && site.conflicted.contains(&id))
            };
            state.fleet.is_frozen(owner)
                || is_kept_addition(owner, state)
                || state.record_of(owner).is_some_and(|record| record.is_mixed)
                || state.site_of(owner).is_some_and(has_shared)
        };
        open.outputs.retain(|file, named| {
            *named = Self::owners(file, named, state).map(String::from).collect();
            let is_open = named.iter().any(|owner| stays(owner));
            *named = named.iter().flat_map(|owner| approvers_of(owner, state)).collect();
            is_open
        });
        open.has_ledger = false;
        open.note(root, None, resources)
    }
}

impl Unsettled {
    /// Takes the notes of all fleets out of `resources`.
    pub fn take(resources: &mut Vec<Resource>) -> Result<Self> {
        let mut all = Self::default();
        let is_note = |resource: &mut Resource| resource.is(GROUP, KIND) && resource.index().is_none();
        for note in resources.extract_if(.., is_note) {
            let (root, open) = (path::directory(note.file()), note.spec::<Conflicts>()?);
            let area = path::join(root, Area::Deployments.directory());
            all.deployments.extend(open.deployments.into_iter().map(|id| (path::join(&area, &id), id)));
            all.outputs
                .extend(open.outputs.into_iter().map(|(file, owners)| (path::join(root, &file), owners)));
            all.ledgers.extend(open.has_ledger.then(|| path::join(root, ledger::FILE)));
        }
        Ok(all)
    }

    /// Whether no command may write this file.
    pub fn holds(&self, file: &str) -> bool {
        self.outputs.contains_key(file)
            || self.ledgers.iter().any(|ledger| ledger == file)
            || (!self.deployments.is_empty()
                && path::ancestors(file).any(|directory| self.deployments.contains_key(directory)))
    }
}
