//! `kweave images check`.

use anyhow::{Result, anyhow, bail};
use clap::Args;
use kweave_images::discovery::Cause;
use sdk::Severity;

use super::existence::Existence;
use super::warnings::Detail;
use super::{Building, Options, Paths};
use crate::cli::findings::{Finding, Reporting};
use crate::cli::terminal::count;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    paths: Paths,
    /// Allow only images under this host or prefix, and under the others that are given
    #[arg(long, value_name = "PREFIX")]
    registry: Vec<String>,
    /// Refuse the tag `latest`, and an image with neither tag nor digest
    #[arg(long)]
    no_latest: bool,
    /// Refuse an image without a digest
    #[arg(long)]
    digests: bool,
    #[command(flatten)]
    existence: Existence,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    reporting: Reporting,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let mut setup = self.options.setup(self.paths.paths)?;
        let mut policy = std::mem::take(&mut setup.spec.policy);
        policy.registries.extend(self.registry);
        policy.no_latest |= self.no_latest;
        policy.digests |= self.digests;
        if policy.is_empty() && !self.existence.exists {
            bail!("there is nothing to check; give --registry, --no-latest, --digests or --exists");
        }
        let policy = policy.checked().map_err(|message| anyhow!(message))?;

        let mut run = setup.read()?;
        if self.reporting.is_for_programs() {
            run.detail = Detail::Ungrouped;
        }
        let survey = run.survey(&self.building)?;
        let (inventory, omissions) = (&run.repository.inventory, &survey.omissions);
        let mut uses = survey.uses(inventory);
        uses.retain(|used| !used.is_placeholder && !run.exceptions.has(&used.image));
        let mut breaches = inventory.breaches(&policy, &uses);
        run.progress.finish_and_clear();
        let faults = self.existence.faults(&Vec::from_iter(uses.iter().map(|used| &used.image)))?;
        breaches.extend(
            uses.iter().zip(faults).filter_map(|(used, fault)| Some(used.note(Cause::Refused, fault?))),
        );
        let summary = format!(
            "{} checked, {} against the policy; {} and {} passed over.",
            count(uses.len(), "image"),
            breaches.len(),
            count(omissions.len(), "place"),
            count(run.repository.passed_over, "file"),
        );
        run.warn(omissions);
        if run.is_strict {
            run.report.make_warnings_errors();
        }
        let passed_over = run.report.problems().map(|finding| Finding::new("passed-over", finding.clone()));
        let breaches = breaches.iter().map(|note| run.repository.finding(note, Severity::Error));
        let findings = passed_over.chain(breaches.map(|finding| Finding::new("image-policy", finding)));
        self.reporting.report(findings.collect(), &summary)
    }
}
