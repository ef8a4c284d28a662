//! `kweave site rm --forget`.

use anyhow::{Result, bail};
use nephio::Area;
use sdk::path;
use worktree::placeholders;

use crate::cli::choice;
use crate::cli::terminal::{self, count};
use crate::cli::workspace::Workspace;

/// Deletes the empty directories that removed sites have in `clusters/`.
pub fn run(patterns: &[String], workspace: &mut Workspace) -> Result<()> {
    let state = workspace.fleet()?;
    let (fleet, clusters) = (&state.fleet, state.fleet.directory_of(Area::Clusters, ""));
    let removal = |site: &str| {
        placeholders::removal(
            path::join(&path::join(&clusters, site), placeholders::FILE),
            &workspace.listing,
        )
    };
    let directories =
        workspace.listing.directories().filter_map(|directory| path::below(&clusters, directory));
    let known =
        directories.filter(|site| removal(site).is_some()).chain(state.sites.keys().map(String::as_str));
    let known = known.chain(fleet.sites.entries().iter().map(|site| site.id())).collect();
    let mut changes = Vec::new();
    for site in choice::sites(&known, patterns)? {
        if fleet.sites.get(site).is_some() || state.sites.contains_key(site) {
            bail!(
                "{site} cannot be forgotten yet. First run `kweave site rm {site}` and render, so that its cluster \
                 is emptied; forget it once that cluster is gone"
            );
        }
        changes.extend(removal(site));
    }
    changes.sort_by(|first, second| first.path.cmp(&second.path));
    workspace.directory.write(&changes)?;
    workspace.end_progress();
    terminal::println(format_args!("Forgot {}.", count(changes.len(), "site")))
}
