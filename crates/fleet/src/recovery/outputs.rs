//! Puts approved objects back into `clusters/`.
//!
//! Where two branches each shipped an approved change, Git merges the lines of both into objects
//! that nobody approved. Their seal in `schedule.yaml` shows that, and the history has a whole output.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use nephio::Area;
use nephio::annotations::DEPLOYMENT;
use sdk::{Resource, Result, path};
use yaml::{Change, Digest, Document, Value};

use super::{Conflict, History, as_new};
use crate::package::is_state;
use crate::schedule::{self, Ledger, SHARED, seal_of};

/// The objects in `clusters/` and the ledger, at one time.
struct Outputs {
    ledger: Ledger,
    by_owner: HashMap<String, Vec<Resource>>,
}

impl Outputs {
    fn among(root: &str, resources: &[Resource]) -> Self {
        let (ledger, clusters) =
            (Ledger::find(root, resources), path::join(root, Area::Clusters.directory()));
        let mut by_owner: HashMap<String, Vec<Resource>> = HashMap::default();
        for output in resources.iter().filter(|resource| path::below(&clusters, resource.file()).is_some()) {
            for owner in ledger.owners(output).into_iter().flatten() {
                // A copy that someone made for another site is not kweave's.
                if path::below(&path::join(&clusters, path::directory(owner)), output.file()).is_some() {
                    by_owner.entry(owner.into()).or_default().push(output.clone());
                }
            }
        }
        Self { ledger, by_owner }
    }

    fn recorded_seal(&self, id: &str) -> Option<Digest> {
        self.ledger.get(id)?.output.seal
    }

    /// The objects of a deployment, if they are the ones that its entry speaks of.
    fn whole(&self, id: &str) -> Option<&[Resource]> {
        let (record, objects) = (self.ledger.get(id)?, self.by_owner.get(id)?);
        // An entry that names only a waiting template is from a time when there was no output.
        if self.ledger.is_current()
            && record.has_waiting_template
            && record.output.seal.is_none()
            && record.output.template.is_none()
        {
            return None;
        }
        record.output.seal.is_none_or(|seal| seal == seal_of(objects)).then_some(objects)
    }
}

/// What is to change: entries of the ledger and outputs, both by the deployment's ID.
#[derive(Default)]
struct Repairs {
    entries: BTreeMap<String, Document>,
    objects: BTreeMap<String, Vec<Resource>>,
}

impl Repairs {
    fn take_entries(&mut self, ids: &BTreeSet<String>, ledger: &Ledger) -> Result<()> {
        for (id, entry) in ledger.entries().filter(|(id, _)| ids.contains(id)) {
            self.entries.insert(id, Document::new(&Value::from(entry))?);
        }
        Ok(())
    }
}

/// Git may take a removed deployment's file and a new output for one renamed file, and merge the
/// owner out of the output. An object is still ours if it lies where its deployment would put it,
/// or if the other side of its conflict names the owner.
pub fn reclaim(root: &str, resources: &mut [Resource], conflicts: &[Conflict]) -> Result<()> {
    let [clusters, area] = [Area::Clusters, Area::Deployments].map(|area| path::join(root, area.directory()));
    let mut strays = HashMap::default();
    for (place, output) in resources.iter().enumerate() {
        if let Some(file) = path::below(&clusters, output.file())
            && !output.is_encrypted()
            && output.annotation(DEPLOYMENT) == Ok(None)
        {
            strays.insert((file, output.identity()), place);
        }
    }
    if strays.is_empty() {
        return Ok(());
    }
    let (ledger, mut owners) = (Ledger::find(root, resources), Vec::new());
    for source in resources.iter() {
        if let Some(file) = path::below(&area, source.file())
            && let Some(&place) = strays.get(&(file, source.identity()))
            && let Some(id) = path::ancestors(file).find(|id| ledger.get(id).is_some())
        {
            owners.push((place, id.to_owned()));
        }
    }
    for theirs in conflicts.iter().flat_map(|conflict| conflict.theirs.iter().flatten()) {
        if let Some(file) = path::below(&clusters, theirs.file())
            && let Some(&place) = strays.get(&(file, theirs.identity()))
            && let Ok(Some(ids)) = theirs.annotation(DEPLOYMENT)
        {
            owners.push((place, ids.to_owned()));
        }
    }
    for (place, id) in owners {
        resources[place].annotate(&[(DEPLOYMENT, Some(&id))])?;
    }
    Ok(())
}

pub fn restore(
    root: &str,
    resources: &mut Vec<Resource>,
    conflicts: &[Conflict],
    history: &dyn History,
) -> Result<()> {
    let (file, clusters) = (path::join(root, schedule::FILE), path::join(root, Area::Clusters.directory()));
    let conflict = conflicts.iter().find(|conflict| conflict.file == file);
    let existing = deployment_ids(root, resources);
    if conflict.is_none() && !may_need_seals(&Ledger::find(root, resources), &existing) {
        return Ok(());
    }
    let now = Outputs::among(root, resources);
    let mut broken = broken_outputs(&now, &existing);
    if broken.is_empty() {
        return Ok(());
    }

    let mut repairs = Repairs::default();
    // The objects may be whole, and only their entry from the wrong side.
    if let Some(theirs) = conflict.and_then(|conflict| conflict.theirs.as_ref()) {
        let ledger = Ledger::find(root, theirs);
        let matches = |id: &String, seal: &mut Digest| {
            ledger.get(id).is_some_and(|record| record.output.seal == Some(*seal))
        };
        repairs.take_entries(&broken.extract_if(.., matches).map(|(id, _)| id).collect(), &ledger)?;
    }
    let revisions = if broken.is_empty() { Vec::new() } else { history.revisions(&clusters) };
    for revision in &revisions {
        if broken.is_empty() {
            break;
        }
        let sites: HashSet<_> = broken.keys().map(|id| path::join(&clusters, path::directory(id))).collect();
        let is_wanted =
            |found: &str| found == file || path::ancestors(found).any(|directory| sites.contains(directory));
        let then = Outputs::among(root, &history.read(revision, &[&clusters, &file], &is_wanted));
        if then.ledger.is_version_1() {
            // An output that has waited since then has no seal and no known template, and is whole.
            broken.retain(|id, _| now.recorded_seal(id).is_some() || now.ledger.get(id).is_none());
        }
        let mut mended = BTreeSet::new();
        for (id, seal) in &broken {
            if then.recorded_seal(id) == Some(*seal) {
                mended.insert(id.clone());
            } else if let Some(objects) = then.whole(id) {
                repairs.objects.insert(id.clone(), as_new(objects)?);
                mended.insert(id.clone());
            }
        }
        repairs.take_entries(&mended, &then.ledger)?;
        broken.retain(|id, _| !mended.contains(id));
    }
    replace_objects(repairs.objects, &clusters, &now.ledger, resources)?;
    replace_entries(&repairs.entries, root, resources)
}

fn deployment_ids<'r>(root: &str, resources: &'r [Resource]) -> HashSet<&'r str> {
    let area = path::join(root, Area::Deployments.directory());
    let states = resources.iter().filter(|resource| is_state(resource));
    states.filter_map(|state| path::below(&area, path::directory(state.file()))).collect()
}

/// A ledger without any seal may have lost its last one in a merge, unless nothing waits.
fn may_need_seals(ledger: &Ledger, existing: &HashSet<&str>) -> bool {
    let is_scheduled = |id: &&str| ledger.get(id).is_some_and(|record| record.is_scheduled);
    ledger.has_seals() || (ledger.is_current() && !existing.iter().all(is_scheduled))
}

/// The deployments whose objects are not the sealed ones, or have lost their entry, with their digest.
fn broken_outputs(now: &Outputs, existing: &HashSet<&str>) -> BTreeMap<String, Digest> {
    let broken = yaml::parallel::map(&now.by_owner, |(id, objects)| {
        let is_broken =
            now.whole(id).is_none() && (now.ledger.get(id).is_some() || existing.contains(id.as_str()));
        is_broken.then(|| (id.clone(), seal_of(objects)))
    });
    broken.into_iter().flatten().collect()
}

fn replace_objects(
    restored: BTreeMap<String, Vec<Resource>>,
    clusters: &str,
    ledger: &Ledger,
    resources: &mut Vec<Resource>,
) -> Result<()> {
    // By site and identity: the owners that an object keeps, and its place among the resources.
    let (mut shared, mut kept) = (HashMap::default(), Vec::new());
    for resource in std::mem::take(resources) {
        let is_output = path::below(clusters, resource.file()).is_some();
        let owners: Vec<String> =
            if is_output { ledger.owners(&resource)?.map(Into::into).collect() } else { Vec::new() };
        let others: BTreeSet<_> =
            owners.iter().filter(|owner| !restored.contains_key(*owner)).cloned().collect();
        let Some(first) = others.first() else {
            kept.extend(owners.is_empty().then_some(resource));
            continue;
        };
        let (key, has_lost_owner) =
            ((path::directory(first).to_owned(), resource.identity().clone()), others.len() < owners.len());
        kept.push(if has_lost_owner { owned_by(resource, &others, clusters)? } else { resource });
        shared.insert(key, (others, kept.len() - 1));
    }
    for (id, objects) in restored {
        for object in objects {
            let key = (path::directory(&id).to_owned(), object.identity().clone());
            match shared.get_mut(&key).filter(|_| !object.name().is_empty()) {
                Some((owners, place)) => {
                    owners.insert(id.clone());
                    kept[*place] = owned_by(object, owners, clusters)?;
                }
                None => {
                    let owners = BTreeSet::from([id.clone()]);
                    kept.push(owned_by(object, &owners, clusters)?);
                    shared.insert(key, (owners, kept.len() - 1));
                }
            }
        }
    }
    *resources = kept;
    Ok(())
}

/// The object with these owners, in a file where scheduling finds it for them.
fn owned_by(object: Resource, owners: &BTreeSet<String>, clusters: &str) -> Result<Resource> {
    let list = Vec::from_iter(owners.iter().map(String::as_str));
    if object.is_encrypted() {
        return Ok(object);
    }
    let object = object.annotated(&[(DEPLOYMENT, Some(&list.join(",")))])?;
    let shared = path::join(&path::join(clusters, path::directory(list[0])), SHARED);
    if list.len() == 1 || path::directory(object.file()) == shared {
        return Ok(object);
    }
    Ok(object.copy()?.with_path(path::join(&shared, "2-objects.yaml")))
}

fn replace_entries(
    entries: &BTreeMap<String, Document>,
    root: &str,
    resources: &mut [Resource],
) -> Result<()> {
    let mut by_site: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (id, entry) in entries {
        by_site
            .entry(path::directory(id))
            .or_default()
            .push((path::file_name(id).into(), Change::set(entry.root())));
    }
    let sites = by_site
        .into_iter()
        .map(|(site, changes)| (site.into(), Change::Entries(changes).at(&["deployments"])));
    if let Some((place, change)) = Ledger::place(root, resources).zip(Change::any_entries(sites.collect())) {
        resources[place] = resources[place].edited(&change.at(&["sites"]))?;
    }
    Ok(())
}
