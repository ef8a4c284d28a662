//! `kweave ship --init`: the first commit of a shipped branch, and what is left of the fleet's source.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use directory::FileChange;
use fleet::objects::seal_of;
use fleet::place::{self, provisioner_of};
use fleet::topology::states_topology;
use fleet::{FleetState, Package, SiteState, is_state, sync};
use foldhash::HashSet;
use git::{Content, Import};
use nephio::annotations::{APPROVED, APPROVED_DATA, DETACH, STATE_ANNOTATIONS};
use nephio::{Area, Ship, kinds};
use sdk::{GROUP, Report, Resource, path};
use worktree::placeholders;
use yaml::Change;

use crate::branch::Branch;
use crate::commit::{Commit, FIRST_SUBJECT};
use crate::format::{self, FleetRecord, IndexEntry, Shard, SiteRecord};
use crate::remembered;

/// The commit that starts the fleet on the branch. It is on no branch yet.
pub struct Start {
    pub commit: Commit,
    /// Where the local branch is now.
    local: Option<String>,
    /// The paths, among the fleet's resources, of the files that the commit has in `clusters/` and `sync/`.
    moved: Vec<String>,
}

impl Start {
    /// `rendered` is the fleet as it is in the tree.
    pub fn prepare(rendered: &FleetState, branch: &Branch) -> Result<Self> {
        let (git, refs) = (&branch.git, branch.refs(&branch.name)?);
        let tip =
            (refs.local.is_some() || refs.remote.is_some()).then(|| branch.newest(&refs)).transpose()?;
        let import = Import::new(git);
        let mut edits = Vec::new();
        for (file, bytes) in records(rendered)? {
            edits.push((branch.own(&file), import.blob(&bytes)?));
        }
        let (clusters, mut moved) = (rendered.fleet.directory_of(Area::Clusters, ""), Vec::new());
        if git.directory().join(&clusters).exists() {
            let tree = git.tree_with(&clusters, &tempfile::tempdir()?.path().join("index"))?;
            edits.extend(
                branch
                    .objects
                    .find(&tree, &branch.path_of(&clusters))?
                    .map(|entry| (branch.path_of(&clusters), Content::Existing(entry))),
            );
            moved.extend(
                branch
                    .objects
                    .files(&tree, &branch.path_of(&clusters))?
                    .into_iter()
                    .map(|(file, _)| path::join(&clusters, &file)),
            );
        }
        for file in sync_files(rendered, git.directory()) {
            edits.push((branch.path_of(&file), import.blob(&sdk::read_file(git.directory().join(&file))?)?));
            moved.push(file);
        }
        let tree = import.tree(tip.as_ref().map(|tip| tip.tree.as_str()), &edits)?;

        let name = &branch.name;
        let commit = match tip {
            // An earlier run got this far.
            Some(tip) if tip.is_kweaves && tip.tree == tree => tip,
            Some(tip) if !tip.is_kweaves => {
                bail!("the branch {name} exists, and is not kweave's; choose another with --branch")
            }
            Some(tip) if branch.objects.find(&tip.tree, &branch.own(format::FLEET_FILE))?.is_some() => bail!(
                "the branch {name} has this fleet already, in another state. If no cluster follows it yet, delete it with \
                 `git branch -D {name}`; otherwise choose another with --branch"
            ),
            tip => {
                let message = format!(
                    "{FIRST_SUBJECT} {}",
                    rendered.fleet.resource.name().replace(char::is_control, " ")
                );
                Commit::create(
                    git,
                    &tree,
                    tip.as_ref().map(|tip| tip.id.as_str()),
                    &message,
                    git.resolve("HEAD")?.as_deref(),
                )?
            }
        };
        Ok(Self { commit, local: refs.local, moved })
    }

    pub fn move_branch(&self, branch: &Branch) -> Result<()> {
        branch.move_local(&self.commit, self.local.as_deref())
    }

    /// Adds the deletion of the files in `clusters/` that hold no resources. Gives the links among them,
    /// which the caller removes.
    pub fn delete_other_files(
        &self,
        changes: &mut Vec<FileChange>,
        branch: &Branch,
    ) -> Result<Vec<std::path::PathBuf>> {
        let mut links = Vec::new();
        let moved: HashSet<_> = self.moved.iter().collect();
        let clusters = path::join(&branch.root, Area::Clusters.directory());
        changes.retain(|change| !moved.contains(&change.path));
        if let Some(ignored) = changes.iter().find(|change| path::below(&clusters, &change.path).is_some()) {
            bail!(
                "Git ignores {}, so it would not get onto the branch; add it to Git, or delete it",
                ignored.path
            );
        }
        for file in &self.moved {
            let on_disk = branch.git.directory().join(file);
            ensure!(!on_disk.symlink_metadata()?.is_dir(), "{file} is a submodule; move it out of clusters/");
            if on_disk.is_symlink() {
                links.push(on_disk);
            } else {
                changes.push(FileChange {
                    path: file.clone(),
                    old: Some(sdk::read_file(on_disk)?),
                    new: None,
                });
            }
        }
        changes.sort_unstable_by(|first, second| first.path.cmp(&second.path));
        Ok(links)
    }
}

/// The files that kweave wrote in `sync/`, with their paths from `directory`.
fn sync_files(rendered: &FleetState, directory: &Path) -> BTreeSet<String> {
    let fleet = &rendered.fleet;
    let written =
        rendered.sites.values().flat_map(|site| &site.sync).map(|resource| resource.file().to_owned());
    let placeholder = |site: &Package| path::join(&sync::directory_of(&site.id, fleet), placeholders::FILE);
    let is_there =
        |file: &String| sdk::read_file(directory.join(file)).is_ok_and(|bytes| placeholders::is_ours(&bytes));
    written.chain(fleet.sites.packages().map(placeholder).filter(is_there)).collect()
}

/// The files of `records/`, with their paths in the fleet's directory.
fn records(rendered: &FleetState) -> Result<Vec<(String, Vec<u8>)>> {
    let (fleet, mut files, mut shards) = (&rendered.fleet, Vec::new(), BTreeMap::<_, Shard>::new());
    for site in rendered.sites.values() {
        let record = record_of(site, rendered)?;
        if !site.objects.is_empty() || record != SiteRecord::default() {
            files.push((format::site_file(&site.id), format::encode(&record)?));
        }
        let parents = site
            .deployments
            .values()
            .filter(|package| states_topology(package))
            .map(|package| package.id.clone());
        let entry = IndexEntry {
            deployments: site.deployments.len(),
            parents: parents.collect(),
            ..IndexEntry::default()
        };
        shards.entry(format::shard_of(&site.id)).or_default().insert(site.id.clone(), entry);
    }
    for (name, shard) in &shards {
        files.push((path::join(format::INDEX_DIRECTORY, name), format::encode(shard)?));
    }
    let choices =
        remembered::choices(fleet, rendered.deployments().filter(|package| states_topology(package)))?;
    let record = FleetRecord { format_version: format::VERSION, sites: rendered.sites.len(), choices };
    files.push((format::FLEET_FILE.into(), format::encode(&record)?));

    let provisioned = fleet.sites.entries().iter().filter(|site| provisioner_of(site).is_some());
    // Nobody could undo such an edit on the branch.
    if let Some(site) = provisioned.clone().find(|site| place::is_edited(site)) {
        bail!(place::refusal_to_lose_edit(site));
    }
    let copies = provisioned
        .flat_map(|site| &site.package.resources)
        .map(Resource::copy)
        .collect::<sdk::Result<Vec<_>>>()?;
    let area = fleet.directory_of(Area::Sites, "");
    for change in directory::Files::default().changes(&copies, &|_| Ok(()), &mut Report::default()) {
        let file =
            path::join(format::PROVISIONED_DIRECTORY, path::below(&area, &change.path).unwrap_or_default());
        files.extend(change.new.map(|bytes| (file, bytes)));
    }
    Ok(files)
}

/// Each deployment that has an output counts as shipped by the first commit.
fn record_of(site: &SiteState, rendered: &FleetState) -> Result<SiteRecord> {
    let (mut site, outputs) = (site.clone(), site.outputs(&rendered.fleet)?);
    let seals = outputs.seals();
    for (id, record) in Vec::from_iter(site.records().map(|(id, record)| (id, record.clone()))) {
        if let Some(seal) =
            seals.get(id.as_str()).copied().or(record.output.template.is_some().then(|| seal_of([])))
        {
            site.note_change(&id, seal);
        }
        // A frozen site keeps the output of a deployment that is gone.
        if let Entry::Vacant(place) = site.deployments.entry(id.clone()) {
            place.insert(fleet::follow::shell(&id, "", record.output.template.as_deref(), String::new())?);
        }
    }
    Ok(remembered::of_site(&site, &SiteRecord::default(), &[], &rendered.fleet)?)
}

/// Leaves only what people wrote among `resources`, and names the branches in the Fleet.
pub fn strip_source(state: &FleetState, ship: &Ship, resources: &mut Vec<Resource>) -> Result<()> {
    let fleet = &state.fleet;
    let placed = state.deployments().filter(|package| package.state.is_placed());
    let provisioned =
        fleet.sites.entries().iter().filter(|site| provisioner_of(site).is_some()).map(|site| &site.package);
    let mut generated: HashSet<_> =
        placed.chain(provisioned).map(|package| package.directory.clone()).collect();
    generated.insert(fleet.directory_of(Area::Clusters, ""));
    let ledger = path::join(fleet.root(), store::ledger::FILE);
    resources.retain(|resource| {
        let is_index =
            resource.is(GROUP, "MetadataIndex") && path::directory(resource.file()) == fleet.root();
        !is_index
            && resource.file() != ledger
            && sync::site_of(resource, fleet.root()).is_none()
            && !path::ancestors(resource.file()).any(|directory| generated.contains(directory))
    });

    let written =
        fleet.topologies.values().chain(state.deployments().filter(|package| !package.state.is_placed()));
    store::put_packages(&written.map(without_state).collect::<sdk::Result<Vec<_>>>()?, resources);
    for resource in resources.iter_mut().filter(|resource| resource.position() == fleet.resource.position()) {
        let names = yaml::Value::mapping([("branch", &ship.branch), ("from", &ship.from)]);
        *resource = resource.with_data_of(&resource.edited(&Change::set(names).at(&["spec", "ship"]))?)?;
    }
    Ok(())
}

/// A detached deployment keeps that one annotation, which says that it stands in for a Placement's on purpose.
fn without_state(package: &Package) -> sdk::Result<Package> {
    let mut package = package.clone();
    for resource in package.resources.iter_mut().filter(|resource| !resource.is_encrypted()) {
        *resource = match is_state(resource) {
            true => {
                resource.without_annotations(|key| key != DETACH.key && (STATE_ANNOTATIONS.contains(&key)))?
            }
            false => resource.annotated(&[(APPROVED.key, None), (APPROVED_DATA, None)])?,
        };
        if resource.is(kinds::TOPOLOGY_GROUP, "Site") && matches!(resource.root().get("status"), Ok(Some(_)))
        {
            *resource = resource.edited(&Change::Remove.at(&["status"]))?;
        }
    }
    let says_nothing = |resource: &Resource| {
        let fields = |key| {
            resource
                .root()
                .get(key)
                .ok()
                .flatten()
                .into_iter()
                .flat_map(yaml::Node::entries)
                .map(|entry| entry.key)
        };
        is_state(resource)
            && fields("metadata").all(|key| key == "name")
            && fields("spec").all(|key| key == "siteId")
            && !resource.document().has_comments()
    };
    package.resources.retain(|resource| !says_nothing(resource));
    Ok(package)
}
