//! `--since`: a fleet's output as a Git revision has it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use sdk::{Finding, Report};

use super::git::{Git, resources_in};
use fleet::suggestion;
use operate::review::Outputs;

/// `present` are the outputs of the fleet at `root` below `directory`, as they were read from disk.
pub fn outputs_at(
    revision: &str,
    directory: &Path,
    root: &str,
    present: &Outputs,
    report: &mut Report,
) -> Result<Outputs> {
    let git = Git(directory);
    let commit = commit_of(revision, &git)?;
    let read: HashSet<_> = present.0.iter().map(|resource| resource.file()).collect();
    // A file that is on disk and was not read is ignored, and has not been removed.
    let is_wanted = |file: &str| read.contains(file) || !directory.join(file).exists();
    let paths = Outputs::paths(root);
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
    Ok(Outputs(parsed.into_iter().flatten().flatten().collect()))
}

fn commit_of(revision: &str, git: &Git) -> Result<String> {
    ensure!(
        !git.lines(&["rev-parse", "--git-dir"]).is_empty(),
        "--since needs `git`, and a directory that is in a Git repository"
    );
    // Git would take it for an option.
    let found = if revision.starts_with('-') { None } else { git.resolve(&format!("{revision}^{{commit}}")) };
    if let Some(commit) = found.filter(|commit| !commit.starts_with('^')) {
        return Ok(commit);
    }
    let names = git.lines(&["for-each-ref", "--format=%(refname:short)"]);
    let nearest = suggestion(revision, names.iter().map(String::as_str).chain(["HEAD"]));
    bail!(
        "there is no revision {revision:?}{nearest}; name a branch, tag or commit that this clone has fetched"
    )
}
