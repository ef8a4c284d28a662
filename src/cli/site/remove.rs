//! `kweave site rm`.

use std::collections::BTreeSet;

use anyhow::Result;
use branch::approvals::{self, Request};
use clap::Args;
use nephio::Area;
use sdk::path;

use crate::cli::terminal::{self, count, some_of};
use crate::cli::workspace::Workspace;
use crate::cli::{choice, shipped};
use directory::Access;
use operate::{Removal, remove_sites};

/// How many IDs a message spells out.
const MOST_LISTED: usize = 20;

#[derive(Args)]
pub struct Remove {
    /// Site IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required = true)]
    patterns: Vec<String>,
    /// For sites that were removed earlier, and whose clusters are gone: delete their empty directories in clusters/
    #[arg(long)]
    forget: bool,
}

impl Remove {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        if self.forget {
            return super::forget::run(&self.patterns, &mut workspace);
        }
        let mut state = workspace.fleet_even_if_faulty()?;
        let all = state.fleet.sites.entries().iter().map(|site| site.id()).collect();
        let ids: BTreeSet<String> =
            choice::sites(&all, &self.patterns)?.into_iter().map(Into::into).collect();
        let removal = remove_sites(&ids, &mut state, &mut workspace.report);
        let removal = workspace.check(removal)?;
        let fleet = &state.fleet;
        let directories: BTreeSet<_> = ids.iter().map(|id| fleet.directory_of(Area::Sites, id)).collect();
        let (max_prune, overlay) = (fleet.settings.max_prune, fleet.overlay.clone());
        workspace
            .resources
            .retain(|resource| !path::ancestors(resource.file()).any(|above| directories.contains(above)));
        let branch = shipped::branch_of(fleet, &workspace.directory)?;
        let is_on_branch =
            |id: &&str| !workspace.directory.root().join(fleet.directory_of(Area::Sites, id)).exists();
        let forget: Vec<_> = ids.iter().map(String::as_str).filter(is_on_branch).collect();
        // A site that was provisioned lies on the branch, which only `ship` writes.
        if let Some(branch) = branch.as_ref().filter(|_| !forget.is_empty()) {
            let request = Request { forget, ..Request::default() };
            approvals::add(&request, &shipped::at_tip(branch)?, fleet, &mut workspace.resources)?;
        }
        workspace.save()?;

        for directory in &directories {
            if workspace.directory.root().join(directory).exists() {
                terminal::warning(format_args!(
                    "{directory} stays, since it holds files that are not resources"
                ));
            }
            if overlay.get(directory).is_some_and(|metadata| !metadata.is_empty()) {
                terminal::warning(format_args!(
                    "the out-of-band metadata of {directory} stays; `kweave meta unset` removes it"
                ));
            }
        }
        terminal::println(format_args!("Removed {}.", count(ids.len(), "site")))?;
        print_consequences(&removal, max_prune, if branch.is_some() { "ship" } else { "render" })
    }
}

/// `command` is the one that brings the outputs up to date.
fn print_consequences(removal: &Removal, max_prune: usize, command: &str) -> Result<()> {
    let Removal { removed, needing_approval, frozen, staying, added } = removal;
    let outcomes = [
        (format!("The next {command} removes"), removed, ""),
        (
            format!("The next {command} marks"),
            needing_approval,
            " for removal, which `kweave approve` must then confirm",
        ),
        (format!("The next {command} adds"), added, " on other sites"),
        ("Until `kweave site thaw`, nothing changes for".into(), frozen, ""),
        (format!("No {command} removes"), staying, ", written or edited by hand, or detached"),
    ];
    if outcomes.iter().all(|(_, ids, _)| ids.is_empty()) {
        return terminal::println(format_args!("The next {command} removes no deployment."));
    }
    for (start, ids, end) in outcomes.into_iter().filter(|(_, ids, _)| !ids.is_empty()) {
        terminal::println(format_args!(
            "{start} {}{end}: {}",
            count(ids.len(), "deployment"),
            some_of(ids, MOST_LISTED)
        ))?;
    }
    match removed.len() + needing_approval.len() {
        pruned if pruned > max_prune => terminal::println(format_args!(
            "That is more than maxPrune allows, so run `kweave {command} --max-prune {pruned}`."
        )),
        _ => Ok(()),
    }
}
