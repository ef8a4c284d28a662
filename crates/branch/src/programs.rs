//! The digest of the programs that a run may use, so that a new kweave, Helm or plugin counts as an input.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fleet::{Fleet, Package};
use foldhash::HashSet;
use git::Git;
use nephio::{HelmMode, Kinds};
use sdk::{Exec, Host, Resource};
use yaml::{Digest, Digester, Node};

use crate::branch::Branch;

/// The digest of the running kweave. `None` if its file cannot be read.
pub fn of_kweave() -> Option<Digest> {
    Some(Digest::of_bytes(&std::fs::read(std::env::current_exe().ok()?).ok()?))
}

/// The digest of every other program that the fleet may run, and of the files that those may read.
/// `None` if that cannot be known. `resources` are those of a working tree without uncommitted changes.
pub fn of_others(
    fleet: &Fleet,
    resources: &[Resource],
    branch: &Branch,
    host: &Host,
) -> Result<Option<Digest>> {
    let mut digester = Digester::default();
    if host.exec != Exec::Allowed {
        return Ok(Some(digester.finish()));
    }
    let plugins = fleet.plugins_config().into_iter().flat_map(Node::items);
    let kptfiles = resources.iter().filter(|resource| resource.identity().is_kptfile());
    let pipelines =
        kptfiles.filter_map(|kptfile| kptfile.root().get("pipeline").ok()?).flat_map(Node::entries);
    let mut commands = Vec::from_iter((fleet.settings.helm == HelmMode::Template).then_some("helm"));
    for function in plugins.chain(pipelines.flat_map(|list| list.value.items())) {
        commands.extend(function.text_at(&["exec"]).ok().flatten());
        // A tag can move.
        if function.text_at(&["image"]).ok().flatten().is_some_and(|image| !image.contains('@')) {
            return Ok(None);
        }
    }
    if commands.is_empty() {
        return Ok(Some(digester.finish()));
    }
    for command in commands {
        // An interpreter's script is among its arguments.
        for (place, word) in shlex::split(command).unwrap_or_default().iter().enumerate() {
            let file = if place == 0 && !word.contains('/') {
                on_path(word)
            } else {
                Some(host.directory.join(word))
            };
            digester.digest(Digest::of_bytes(
                &file
                    .filter(|file| file.is_file())
                    .and_then(|file| std::fs::read(file).ok())
                    .unwrap_or_default(),
            ));
        }
    }
    Ok(Some(digester.digest(of_tracked_files(fleet, resources, branch)?).finish()))
}

fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(program))
        .find(|file| file.is_file())
}

/// A chart's files and a plugin's modules may lie anywhere in the repository. Left out are Markdown, and
/// the resources of the fleet's own directories, which count for the sites that they concern.
fn of_tracked_files(fleet: &Fleet, resources: &[Resource], branch: &Branch) -> Result<Digest> {
    let is_of_fleet =
        |file: &&str| sdk::path::below(fleet.root(), file).is_some_and(worktree::unread::is_of_fleet);
    let is_of_chart = |file: &str| worktree::unread::is_of_chart(file, branch.git.directory());
    let own = resources.iter().map(Resource::file).filter(is_of_fleet);
    let own: HashSet<_> = own
        .filter(|file| fleet.settings.helm == HelmMode::Flux || !is_of_chart(file))
        .map(|file| branch.path_of(file))
        .collect();
    let top = branch.git.lines(&["rev-parse", "--show-toplevel"])?.concat();
    let listed = Git::at(Path::new(&top)).run(&["ls-files", "--stage", "-z"])?;
    let mut digester = Digester::default();
    for entry in String::from_utf8_lossy(&listed).split_terminator('\0') {
        let file = entry.split_once('\t').map_or(entry, |(_, file)| file);
        if !own.contains(file) && !file.ends_with(".md") {
            digester.text(entry);
        }
    }
    Ok(digester.finish())
}

/// Whether Helm would fetch a chart for it whose version is not exact, so that it can change by itself.
pub fn has_moving_chart(package: &Package, fleet: &Fleet) -> bool {
    let is_moving = |chart: &Resource| {
        let field = |name| chart.root().text_at(&["spec", name]).ok().flatten().unwrap_or_default();
        let numbers = field("version").trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let is_exact = numbers.split('.').filter(|number| number.parse::<u64>().is_ok()).count() == 3
            && !field("version").contains(' ');
        let is_remote = !field("repository").is_empty() || field("chart").contains("://");
        is_remote && !is_exact && !field("chart").contains('@')
    };
    fleet.settings.helm == HelmMode::Template
        && package.resources.iter().any(|found| found.identity().is_helm_chart() && is_moving(found))
}
