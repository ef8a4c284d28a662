//! `kweave images mirror`.

use anyhow::{Result, bail};
use clap::Args;
use kweave_images::Sparing;

use super::copies::{Mirroring, refuse_shared_names};
use super::editing::{Preview, Stays};
use crate::cli::terminal;

#[derive(Args)]
pub struct Mirror {
    #[command(flatten)]
    mirroring: Mirroring,
    /// Write nothing; print a `source target` line for each image to copy
    #[arg(long, conflicts_with_all = ["diff", "check", "prove"])]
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
        if self.mirroring.building.build {
            bail!("--build goes with --plan; to check a move against the builds, add --prove");
        }
        let mirror = self.mirroring.mirror()?;
        let mut run = self.preview.open(self.mirroring.options.setup(self.mirroring.paths.paths)?)?;
        let exceptions = run.exceptions.clone();
        let rewrite = Sparing(&mirror, &exceptions);
        let mut plan = run.repository.inventory.plan_with(&rewrite, run.may_fetch);
        if run.may_fetch {
            let failures = run.builder()?.move_defaults(&rewrite, &mut plan);
            run.refuse(&failures)?;
        }
        let proved = self.preview.prove(&mut run, &mut plan, &rewrite, Stays::AreWarnings)?;
        // The builds take their charts from where they are now, since the mirror may not have them yet.
        if self.mirroring.charts {
            run.repository.inventory.plan_oci_charts(&rewrite, &mut plan);
        }
        let named = plan.changes.iter().filter(|change| change.new.full_name() != change.old.full_name());
        let uses = run.repository.inventory.uses();
        let there = uses.iter().filter(|used| mirror.hides_source_of(&used.image)).map(|used| &used.image);
        let pairs = there.map(|image| (image, image)).chain(named.map(|change| (&change.old, &change.new)));
        refuse_shared_names(pairs.map(|(old, new)| (old.full_name(), new.full_name())))?;
        self.preview.carry_out(run, &plan, proved)
    }
}
