//! `kweave reset`.

use anyhow::Result;
use clap::Args;

use super::choice::{self, Pattern};
use super::terminal::{self, count};
use super::workspace::Workspace;

#[derive(Args)]
pub struct Reset {
    /// Deployment IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required = true)]
    patterns: Vec<String>,
}

impl Reset {
    pub fn run(self) -> Result<()> {
        let patterns: Vec<_> = self.patterns.iter().map(|text| Pattern::new(text)).collect();
        let is_reset = |id: &str| patterns.iter().any(|pattern| pattern.matches(id));
        let mut workspace = Workspace::open_to_reset(".".as_ref(), &is_reset)?;
        let mut fleet = workspace.take_fleet()?;
        let mut reset = 0;
        let chosen = choice::deployments(choice::all_deployments(&fleet), &self.patterns, None, &fleet)?;
        for id in Vec::from_iter(chosen.into_iter().map(String::from)) {
            let Some(package) = fleet.deployments.get_mut(&id) else { continue };
            // A glob passes over what no Placement governs; an ID is told why it cannot be reset.
            if package.is_placed()? || self.patterns.iter().any(|pattern| choice::as_id(pattern) == id) {
                operate::reset(package)?;
                reset += 1;
            }
        }
        fleet.give_back(&mut workspace.resources);
        workspace.save()?;
        terminal::println(format_args!(
            "Reset {}. The next `kweave render` generates them anew, without their hand edits.",
            count(reset, "deployment")
        ))
    }
}
