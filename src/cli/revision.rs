//! `--since`: a fleet's output as a Git revision has it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use git::Git;
use sdk::{Finding, Manifests, Report, Resource, path};
use yaml::Stream;

use fleet::{Fleet, FleetState, suggestion};
use nephio::Area;

use super::workspace::Workspace;

/// The fleet with nothing but the objects and records that it had at `revision`.
pub fn outputs_at(revision: &str, fleet: &Fleet, workspace: &mut Workspace) -> Result<FleetState> {
    let (directory, report) = (workspace.directory.root(), &mut workspace.report);
    let git = Git::at(directory);
    let commit = commit_of(revision, &git)?;
    let read: HashSet<_> = workspace.resources.iter().map(|resource| resource.file()).collect();
    // A file that is on disk and was not read is ignored, and has not been removed.
    let is_wanted = |file: &str| {
        path::resource_file(file).is_ok() && (read.contains(file) || !directory.join(file).exists())
    };
    let paths = [Area::Clusters.directory(), store::ledger::FILE].map(|name| path::join(fleet.root(), name));
    let files = git
        .files(&commit, &paths.each_ref().map(String::as_str), &is_wanted)
        .with_context(|| format!("Git cannot read the files of {revision}; fetch that revision whole"))?;
    let parsed = report.map(files, |(file, bytes), report| {
        let resources = resources_in(&file, bytes);
        if resources.is_none() {
            let fault = format!("{revision} does not have it as valid YAML, so it counts as new");
            report.add(Finding::warning(fault).in_file(&file));
        }
        Ok(resources.unwrap_or_default())
    });
    let resources: Vec<_> = parsed.into_iter().flatten().flatten().chain([fleet.resource.clone()]).collect();
    let fleets = store::read(&resources, &mut Report::default());
    Ok(workspace.check(fleets)?.remove(0))
}

/// The resources in one of [`Git::files`]. `None` if it is not YAML.
fn resources_in(file: &str, bytes: Vec<u8>) -> Option<Vec<Resource>> {
    let stream = Stream::parse(bytes).ok()?;
    Some(Manifests::take_apart(stream, Some(&Arc::from(file)), &mut Report::default()).1)
}

fn commit_of(revision: &str, git: &Git) -> Result<String> {
    ensure!(git.is_repository()?, "--since needs `git`, and a directory that is in a Git repository");
    if let Some(commit) = git.resolve(&format!("{revision}^{{commit}}"))? {
        return Ok(commit);
    }
    let names = git.lines(&["for-each-ref", "--format=%(refname:short)"])?;
    let nearest = suggestion(revision, names.iter().map(String::as_str).chain(["HEAD"]));
    bail!(
        "there is no revision {revision:?}{nearest}; name a branch, tag or commit that this clone has fetched"
    )
}
