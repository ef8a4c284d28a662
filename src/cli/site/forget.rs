//! `kweave site rm --forget`.

use anyhow::{Error, Result, anyhow};
use branch::Stored;
use branch::approvals::{self, Request};
use fleet::Fleet;
use nephio::Area;
use sdk::path;
use worktree::placeholders;

use crate::cli::terminal::{self, count};
use crate::cli::workspace::Workspace;
use crate::cli::{choice, shipped};

/// Deletes the empty directories that removed sites have in `clusters/`.
pub fn run(patterns: &[String], workspace: &mut Workspace) -> Result<()> {
    let state = workspace.written_fleet()?;
    if let Some(branch) = shipped::branch_of(&state.fleet, &workspace.directory)? {
        return on_branch(patterns, &state.fleet, &shipped::at_tip(&branch)?, workspace);
    }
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
    let (mut changes, mut forgotten) = (Vec::new(), 0);
    for site in choice::sites(&known, patterns)? {
        if fleet.sites.get(site).is_some() || state.sites.contains_key(site) {
            return Err(too_early(site, "render"));
        }
        forgotten += usize::from(removal(site).is_some());
        changes.extend(removal(site));
        let in_sync = path::join(&fleet::sync::directory_of(site, fleet), placeholders::FILE);
        changes.extend(placeholders::removal(in_sync, &workspace.listing));
    }
    changes.sort_by(|first, second| first.path.cmp(&second.path));
    workspace.directory.write(&changes)?;
    workspace.end_progress();
    terminal::println(format_args!("Forgot {}.", count(forgotten, "site")))
}

/// Only `ship` writes the branch, so the wish goes into a file in `approvals/`.
fn on_branch(patterns: &[String], fleet: &Fleet, stored: &Stored, workspace: &mut Workspace) -> Result<()> {
    let forget = Vec::from_iter(choice::sites(&stored.site_ids().collect(), patterns)?);
    for site in &forget {
        if fleet.sites.get(site).is_some() || stored.has_output(site, None)? {
            return Err(too_early(site, "ship"));
        }
    }
    let sites = count(forget.len(), "site");
    let file =
        approvals::add(&Request { forget, ..Request::default() }, stored, fleet, &mut workspace.resources)?;
    workspace.save()?;
    terminal::println(format_args!("Wrote {file}. Commit and ship that, to forget {sites}."))
}

fn too_early(site: &str, command: &str) -> Error {
    anyhow!(
        "{site} cannot be forgotten yet. First run `kweave site rm {site}` and {command}, so that its cluster \
         is emptied; forget it once that cluster is gone"
    )
}
