//! `kweave images mirror`.

use anyhow::Result;
use clap::Args;
use kweave_images::Sparing;

use super::copies::Mirroring;
use super::editing::Preview;
use crate::cli::terminal;

#[derive(Args)]
pub struct Mirror {
    #[command(flatten)]
    mirroring: Mirroring,
    /// Write nothing; print a `source target` line for each image to copy
    #[arg(long, conflicts_with_all = ["diff", "check"])]
    plan: bool,
    #[command(flatten)]
    preview: Preview,
}

impl Mirror {
    pub fn run(self) -> Result<()> {
        if self.plan {
            let plan = self.mirroring.plan()?;
            return terminal::print(|out| {
                plan.iter().try_for_each(|copy| writeln!(out, "{} {}", copy.source, copy.target))
            });
        }
        let mirror = self.mirroring.mirror()?;
        let run = self.preview.open(self.mirroring.options.setup(self.mirroring.paths.paths)?)?;
        let plan = run.repository.inventory.plan(&Sparing(&mirror, &run.exceptions));
        self.preview.apply(run, &plan)
    }
}
