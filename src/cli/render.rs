//! `kweave render`, and the options that `kweave eval` shares with it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use branch::Branch;
use branch::view::Objects;
use clap::Args;
use directory::{Access, Directory};
use fleet::Steps;
use indicatif::ProgressBar;
use nephio::{Layout, Ship};
use sdk::{BuiltIn, Host, Report, Resource, Severity, path};
use store::Census;
use store::merges::Unsettled;
use worktree::{Rendered, placeholders};
use yaml::{Format, StreamWriter};

use super::results::ResultsOption;
use super::run_options::RunOptions;
use super::summary::Summary;
use super::workspace::{Reading, Workspace};
use super::{attention, diff, ship, shipped, terminal};
use crate::fleet_functions::engine_options;
use crate::registry::RENDERING;

#[derive(Args)]
pub struct Options {
    /// Write nothing; show a summary and a unified diff
    #[arg(long)]
    diff: bool,
    /// Let the diff show the values of Secrets
    #[arg(long, requires = "diff")]
    show_secrets: bool,
    /// Write nothing; exit 1 if something would change
    #[arg(long)]
    check: bool,
    /// Write nothing; print the resulting resources, without local ones
    #[arg(long, conflicts_with_all = ["diff", "check"])]
    stdout: bool,
    #[command(flatten)]
    pub results: ResultsOption,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Args)]
pub struct Render {
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Render {
    pub fn run(mut self) -> Result<()> {
        self.options.results.prepare(&self.directory, &mut self.options.run)?;
        self.options.results.write(self.render())
    }

    fn render(&self) -> Result<()> {
        let options = &self.options;
        let functions = pipeline::Functions { results: options.results.wanted(), ..RENDERING };
        let (directory, progress) = options.run.directory(&self.directory, options.access())?;
        // Site by site, a fleet is rendered without the functions that would have results.
        if !options.stdout && functions.results.is_none() {
            let (host, mut report) = (options.run.host(&directory), Report::default());
            let metadata = BuiltIn::of::<kweave_metadata::MetadataIndex>();
            let rendered = worktree::render_by_site(
                &directory,
                &engine_options(Steps::All, &host),
                metadata,
                &mut report,
            )?;
            if let Some(rendered) = rendered {
                progress.suspend(|| print_notes(&report));
                terminal::flush(&mut report, &progress)?;
                return options.conclude(rendered, &Unsettled::default(), &directory, &progress);
            }
        }
        let mut workspace = Workspace::read(directory, progress, Reading::WHOLE)?;
        workspace.require_whole_fleets()?;
        let shipped = shipped::fleets_among(&workspace.resources);
        for fleet in &shipped {
            options.check_shipped(fleet, &mut workspace)?;
        }
        if !shipped.is_empty() && shipped.len() == Layout::fleets_among(&workspace.resources).len() {
            return Ok(());
        }
        options.run(workspace, |resources, host, report| {
            if shipped.is_empty() {
                return pipeline::render(resources, functions, host, report);
            }
            let is_shipped = |resource: &Resource| {
                shipped.iter().any(|(root, _)| path::below(root, resource.file()).is_some())
            };
            let (kept, mut host) = (
                Vec::from_iter(resources.iter().filter(|resource| is_shipped(resource)).cloned()),
                host.clone(),
            );
            host.overrides.push((store::LEAVES_SHIPPED, true.to_string()));
            pipeline::render(resources, functions, &host, report)?;
            resources.retain(|resource| !is_shipped(resource));
            resources.extend(kept);
            Ok(())
        })
    }
}

fn print_notes(report: &Report) {
    let notes = report.findings.iter().filter(|finding| finding.severity() == Severity::Info);
    let mut seen = foldhash::HashSet::default();
    for note in notes.map(ToString::to_string).filter(|note| seen.insert(note.clone())) {
        anstream::eprintln!("note: {note}");
    }
}

/// As one stream that `kubectl apply -f -` takes.
fn print_resources(resources: &[Resource]) -> Result<()> {
    let is_for_cluster = |resource: &&Resource| {
        let identity = resource.identity();
        !resource.is_local()
            && !identity.is_kptfile()
            && ![sdk::GROUP, sdk::CATALOG_GROUP].contains(&identity.group())
    };
    let mut printed: Vec<_> = resources.iter().filter(is_for_cluster).collect();
    printed.sort_by_key(|resource| resource.position());
    terminal::print_contents(|out| {
        // kubectl reads a stream that begins with `{` as JSON.
        if printed.first().is_some_and(|resource| resource.root().is_in_flow_style()) {
            writeln!(out, "---")?;
        }
        let mut writer = StreamWriter::new(out, Format::YAML)?;
        printed.iter().try_for_each(|resource| writer.append(resource.document()))
    })
}

impl Options {
    fn is_preview(&self) -> bool {
        self.diff || self.check || self.stdout
    }

    pub fn access(&self) -> Access {
        if self.is_preview() { Access::Read } else { Access::Write }
    }

    /// A fleet with a shipped branch is worked out to find its errors, and nothing is written.
    fn check_shipped(&self, fleet: &(String, Ship), workspace: &mut Workspace) -> Result<()> {
        if self.stdout {
            let host = self.run.host(&workspace.directory);
            let next =
                shipped::worked_out(workspace.resources.clone(), fleet, Objects::Next, &host, workspace);
            let (next, _) = workspace.check(next)?;
            workspace.end_progress();
            return print_resources(&Vec::from_iter(next.sites.into_values().flat_map(|site| site.objects)));
        }
        let branch = Branch::open(workspace.directory.root(), &fleet.0, &fleet.1)?;
        let shipment = ship::preview(&branch, &fleet.0, false, &self.run, workspace)?;
        terminal::println(ship::forecast_of(&shipment, &branch))?;
        if self.diff {
            diff::print(&shipment.changes, self.show_secrets, &[])?;
        }
        ship::verdict(&shipment.summary, self.check)
    }

    pub fn run(
        &self,
        mut workspace: Workspace,
        work: impl FnOnce(&mut Vec<Resource>, &Host, &mut Report) -> sdk::Result<()>,
    ) -> Result<()> {
        let (before, host) = (Census::among(&workspace.resources), self.run.host(&workspace.directory));
        let outcome = work(&mut workspace.resources, &host, &mut workspace.report);
        workspace.report.findings.extend(workspace.resources.iter_mut().filter_map(Resource::take_refusal));
        workspace.progress.suspend(|| print_notes(&workspace.report));
        workspace.check(outcome)?;
        let after = Census::among(&workspace.resources);
        if self.stdout {
            workspace.end_progress();
            print_resources(&workspace.resources)?;
            return self.verdict(&after, &Unsettled::take(&mut workspace.resources)?);
        }

        let mut changes = workspace.changes()?;
        placeholders::add(&mut changes, &workspace.resources, &before, &workspace.listing);
        let outcome = self.conclude(
            Rendered { changes, before, after },
            &workspace.unsettled,
            &workspace.directory,
            &workspace.progress,
        );
        std::mem::forget(workspace);
        outcome
    }

    /// Writes or shows the changes.
    fn conclude(
        &self,
        rendered: Rendered,
        unsettled: &Unsettled,
        directory: &Directory,
        progress: &ProgressBar,
    ) -> Result<()> {
        // The process ends soon, and freeing a large fleet piece by piece takes a noticeable time.
        let Rendered { changes, before, after } = &*std::mem::ManuallyDrop::new(rendered);
        if !self.is_preview() {
            directory.write(changes)?;
        }
        progress.finish_and_clear();
        terminal::print(|out| {
            write!(out, "{}", Summary { changes, before, after, is_preview: self.is_preview() })?;
            let listed = if self.check && !self.diff { &changes[..] } else { &[] };
            listed.iter().try_for_each(|change| writeln!(out, "  {}", change.path))
        })?;
        if self.diff {
            diff::print(changes, self.show_secrets, &[])?;
        }
        let verdict = self.verdict(after, unsettled);
        if self.check && !changes.is_empty() {
            bail!("the directory is not up to date; run the command without --check");
        }
        verdict
    }

    /// Says what a person must see to. That fails a check, and conflict markers fail any run.
    fn verdict(&self, census: &Census, unsettled: &Unsettled) -> Result<()> {
        let conflicts = attention::conflicts(unsettled);
        let tampering = attention::tampering(census, unsettled);
        conflicts.iter().for_each(terminal::error);
        for message in &tampering {
            if self.check { terminal::error(message) } else { terminal::warning(message) }
        }
        if self.run.keep_going {
            attention::refuse_failed(census.failed)?;
        }
        if !conflicts.is_empty() || (self.check && !tampering.is_empty()) {
            Err(terminal::Reported.into())
        } else {
            Ok(())
        }
    }
}
