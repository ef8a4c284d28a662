//! `kweave publish`.

mod outputs;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use fleet::Fleet;
use kweave_oci::{Access, Artifact, Published, Reference, Registries};
use operate::Keys;
use sdk::select::Selector;

use self::outputs::Outputs;
use super::registry_options::{self, RegistryOptions};
use super::terminal::{self, count, some_of};
use super::workspace::Workspace;
use super::{choice, listing};

#[derive(Args)]
pub struct Publish {
    /// Each site goes to this repository, followed by its ID
    #[arg(value_name = "oci://REGISTRY/PREFIX", value_parser = prefix_in)]
    prefix: String,
    /// Site IDs, or globs such as 'eu/*'; all by default
    #[arg(value_name = "SITE")]
    patterns: Vec<String>,
    /// Only sites whose metadata match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    #[arg(long, value_name = "TAG", default_value = "latest")]
    tag: String,
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    registry: RegistryOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(serde::Serialize)]
struct Entry<'a> {
    site: &'a str,
    reference: String,
    digest: String,
    pushed: bool,
}

fn prefix_in(url: &str) -> Result<String> {
    let prefix = url.strip_prefix("oci://").context("it must begin with oci://")?.trim_end_matches('/');
    let has_version = prefix.split_once('/').is_some_and(|(_, path)| path.contains([':', '@']));
    ensure!(!has_version, "it takes no tag or digest; give the tag with --tag");
    Ok(prefix.into())
}

impl Publish {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), directory::Access::Read)?;
        let (fleet, outputs) = Outputs::of(&mut workspace)?;
        workspace.end_progress();
        // Every name is checked before anything is pushed.
        let reference_of = |site: &str| format!("{}/{site}:{}", self.prefix, self.tag).parse::<Reference>();
        let sites = self.chosen(&fleet, &outputs)?.into_iter().map(|site| Ok((site, reference_of(site)?)));
        let sites: Vec<_> = sites.collect::<Result<_>>()?;
        outputs.check(&sites.iter().map(|(site, _)| *site).collect())?;

        let registries = self.registry.registries(Access::Push);
        let progress = registry_options::progress("publishing", "{pos}/{len} sites", sites.len())?;
        let outcomes = kweave_oci::a_few_at_once(&sites, |(site, reference)| {
            let outcome = publish(site, reference, &outputs, &registries);
            progress.inc(1);
            outcome
        });
        progress.finish_and_clear();

        let (mut entries, mut failures) = (Vec::new(), Vec::new());
        for ((site, reference), outcome) in sites.iter().zip(outcomes) {
            match outcome {
                Ok(Published { digest, has_changed: pushed }) => entries.push(Entry {
                    site,
                    reference: reference.to_string(),
                    digest: digest.to_string(),
                    pushed,
                }),
                Err(error) => failures.push((*site, format!("{error:#}"))),
            }
        }
        self.print(&entries)?;
        registry_options::tell_failures("publish", &failures);
        ensure!(
            failures.is_empty(),
            "{} failed; run the command again for the rest",
            count(failures.len(), "site")
        );
        Ok(())
    }

    fn chosen<'o>(&self, fleet: &Fleet, outputs: &'o Outputs) -> Result<BTreeSet<&'o str>> {
        let mut sites: BTreeSet<_> = outputs.sites.iter().map(String::as_str).collect();
        let lacks_output =
            |pattern: &&String| fleet.sites.get(pattern).is_some() && !sites.contains(pattern.as_str());
        let lacking: Vec<_> = self.patterns.iter().filter(lacks_output).collect();
        ensure!(lacking.is_empty(), "nothing has shipped yet for {}", some_of(&lacking, 10));
        ensure!(!sites.is_empty(), "nothing has shipped yet for any site");
        if !self.patterns.is_empty() {
            sites = choice::sites(&sites, &self.patterns)?;
        }
        let Some(selector) = &self.select else { return Ok(sites) };
        let selector = choice::in_full(selector, &Keys::of_sites(fleet));
        // A removed site has no metadata, so only a selector that asks for none takes it.
        sites.retain(|id| {
            fleet.sites.get(id).map_or_else(|| selector.matches(|_| None), |site| site.matches(&selector))
        });
        let none = || anyhow!("no site with an output matches {}", fleet.sites.describe(&selector));
        (!sites.is_empty()).then_some(sites).ok_or_else(none)
    }

    fn print(&self, entries: &[Entry]) -> Result<()> {
        if let Format::Json = self.format {
            return listing::print_json(&entries);
        }
        let pushed: Vec<_> = entries.iter().filter(|entry| entry.pushed).collect();
        terminal::print(|out| {
            pushed.iter().try_for_each(|entry| writeln!(out, "  {}@{}", entry.reference, entry.digest))?;
            writeln!(
                out,
                "Pushed {}; {} had not changed.",
                count(pushed.len(), "site"),
                entries.len() - pushed.len()
            )
        })
    }
}

fn publish(
    site: &str,
    reference: &Reference,
    outputs: &Outputs,
    registries: &Registries,
) -> Result<Published> {
    Ok(Artifact::of(&outputs.files_of(site)?)?.publish(reference, registries)?)
}
