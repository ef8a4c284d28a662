//! How commands get at a fleet whose output is on a shipped branch.

use anyhow::{Context, Result};
use branch::view::{self, Objects};
use branch::{Branch, Stored};
use directory::Directory;
use fleet::schedule::Proposal;
use fleet::{Fleet, FleetState, Steps};
use nephio::{Layout, Settings, Ship};
use pipeline::{Functions, Pipeline, Runner};
use sdk::{Finding, Host, Report, Resource, Severity, path};

use super::workspace::Workspace;
use crate::fleet_functions::{engine_options, overrides};
use crate::registry::{FUNCTIONS, RENDERING, runs_fleets};

/// The directories of those fleets among `resources` that have a shipped branch, each with its settings.
pub fn fleets_among(resources: &[Resource]) -> Vec<(String, Ship)> {
    let with_ship =
        |fleet: &Resource| Some((path::directory(fleet.file()).into(), Settings::of(fleet).ok()?.ship?));
    Layout::fleets_among(resources).into_iter().filter_map(|place| with_ship(&resources[place])).collect()
}

/// `None` for a fleet in the tree.
pub fn branch_of(fleet: &Fleet, directory: &Directory) -> Result<Option<Branch>> {
    fleet.settings.ship.as_ref().map(|ship| Branch::open(directory.root(), fleet.root(), ship)).transpose()
}

/// For what only a fleet with a shipped branch can do. `what` is the command.
pub fn required_branch(what: &str, fleet: &Fleet, directory: &Directory) -> Result<Branch> {
    branch_of(fleet, directory)?.with_context(|| {
        format!("`kweave {what}` needs a shipped branch, and this fleet is rendered in the tree; `kweave ship --init` starts one")
    })
}

pub fn at_tip(branch: &Branch) -> Result<Stored<'_>> {
    Ok(Stored::open(branch, branch.tip()?)?)
}

/// The fleet at `root`, as the Kptfiles' pipelines hand it to the engine. They change only `resources`.
pub fn source(
    resources: &mut Vec<Resource>,
    root: &str,
    host: &Host,
    report: &mut Report,
) -> sdk::Result<FleetState> {
    let kptfiles: Vec<_> = resources.iter().filter(|resource| resource.identity().is_kptfile()).collect();
    if !kptfiles.is_empty() {
        let mut host = host.clone();
        host.overrides.retain(|(option, _)| *option != overrides::MAX_PRUNE);
        host.overrides.push((store::LEAVES_SHIPPED, true.to_string()));
        kptfiles.into_iter().try_for_each(|kptfile| refuse_later_functions(kptfile, &host))?;
        pipeline::render(resources, Functions { for_fleets: &[], ..RENDERING }, &host, report)?;
        take_error(report)?;
    }
    let fleet = store::read(resources, report)?.into_iter().find(|state| state.fleet.root() == root);
    fleet.ok_or_else(|| "the pipeline has removed the Fleet".to_owned().into())
}

/// What the engine generates never passes through a pipeline, so a function that waits for it would check or change nothing.
fn refuse_later_functions(kptfile: &Resource, host: &Host) -> sdk::Result<()> {
    let (pipeline, runner) = (Pipeline::of(kptfile)?, Runner { built_ins: FUNCTIONS, host, results: None });
    let mut is_after_engine = false;
    for function in pipeline.functions() {
        let Ok(program) = function.program() else { continue };
        match runner.built_in(program) {
            Some((own, _)) if runs_fleets(own) => is_after_engine = true,
            Some((own, _)) if own.name() == "metadata" => {}
            _ if is_after_engine => {
                return Err(kptfile.error(format!(
                    "{} comes after the fleet's functions, and with a shipped branch it would not see what they generate; \
                     move it before them, into a template's Kptfile, or into a schedule plugin",
                    program.text()
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn take_error(report: &mut Report) -> sdk::Result<()> {
    match report.findings.iter().position(|finding| finding.severity() == Severity::Error) {
        Some(place) => Err(report.findings.remove(place)),
        None => Ok(()),
    }
}

/// The workspace's wanted sites of the fleet at `root`, worked out from `resources` and the branch's tip,
/// and what awaits approval there.
pub fn worked_out(
    mut resources: Vec<Resource>,
    (root, ship): &(String, Ship),
    objects: Objects,
    host: &Host,
    workspace: &mut Workspace,
) -> sdk::Result<(FleetState, Vec<Proposal>)> {
    let fault = |error: anyhow::Error| Finding::error(format!("{error:#}"));
    let branch = Branch::open(workspace.directory.root(), root, ship).map_err(fault)?;
    let (stored, report) = (at_tip(&branch).map_err(fault)?, &mut workspace.report);
    let mut state = source(&mut resources, root, host, report)?;
    let (host, wanted) = (host.below(root), &workspace.wanted);
    let options = engine_options(Steps::All, &host);
    let proposals = view::work_out(&mut state, &stored, objects, &|site| wanted.has(site), &options, report)?;
    take_error(report).map(|()| (state, proposals))
}
