//! `kweave rollout`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use sdk::select::Selector;
use serde_json::Value as Json;

use super::listing::Output;
use super::run_options::ExecOption;
use super::workspace::{Reading, Workspace};
use super::{choice, live, terminal};
use directory::Access;
use operate::{Keys, RolloutStep, Survey, TemplatePlace};

const COLUMNS: [&str; 8] =
    ["template", "sites", "scheduled", "waiting", "frozen", "running", "waves", "rollout"];

#[derive(Args)]
#[command(group = clap::ArgGroup::new("step").args(["select", "finish", "abort"]).requires("template"))]
pub struct Rollout {
    /// A topology and the name of a Template in it; without one, every rollout that is under way
    #[arg(value_name = "TOPOLOGY/TEMPLATE")]
    template: Option<String>,
    /// Add a wave that gives some sites this template; with --finish, make it everyone's
    #[arg(long, value_name = "ID", requires = "step", conflicts_with = "abort")]
    to: Option<String>,
    /// The sites of that wave
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse, requires = "to")]
    select: Option<Selector>,
    /// Make the newest template everyone's
    #[arg(long)]
    finish: bool,
    /// Take every site back to the Template's own template
    #[arg(long)]
    abort: bool,
    /// Refuse unless every site that is meant for that template has it, and is healthy on its cluster
    #[arg(long, requires = "step", conflicts_with = "abort")]
    if_healthy: bool,
    /// How long a cluster has to answer
    #[arg(long, value_name = "SECONDS", requires = "if_healthy", default_value = live::USUAL_TIMEOUT, value_parser = live::patience)]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    exec: ExecOption,
}

impl Rollout {
    pub fn run(self) -> Result<()> {
        let edits = self.to.is_some() || self.finish || self.abort;
        let mut workspace = if edits {
            Workspace::open(".".as_ref(), Access::Write)
        } else {
            Workspace::open_for(".".as_ref(), Access::Read, Reading::WITHOUT_OUTPUTS)
        }?;
        workspace.exec = self.exec;
        // Without a render, it cannot be known whether a site has what it is meant to have.
        let mut state = if self.if_healthy { workspace.fleet() } else { workspace.fleet_even_if_faulty() }?;
        if self.if_healthy {
            workspace.inspect(&mut state)?;
        }
        let target =
            self.template.as_deref().map(|text| TemplatePlace::find(text, &state.fleet)).transpose()?;
        let selector =
            self.select.as_ref().map(|selector| choice::in_full(selector, &Keys::of_sites(&state.fleet)));
        let step = match self.to.as_deref().zip(selector.as_ref()) {
            Some((template, selector)) => Some(RolloutStep::AddWave { template, selector }),
            None if self.finish => Some(RolloutStep::Finish(self.to.as_deref())),
            None => self.abort.then_some(RolloutStep::Abort),
        };
        let (mut has_changed, is_shipped) = (false, state.fleet.settings.ship.is_some());
        if let Some((target, step)) = target.as_ref().zip(step.as_ref()) {
            if self.if_healthy {
                live::require_health(step, target, &state, &mut workspace, self.timeout)?;
            }
            if is_shipped {
                // The engine has prepared the topologies in memory, and only what people wrote may be saved.
                state.fleet.topologies = workspace.only_fleet()?.topologies;
            }
            has_changed = workspace.check(operate::roll_out(target, step, &mut state.fleet))?;
        }

        let survey = Survey::of(&state);
        let topology = target.as_ref().map(|target| target.topology.as_str());
        let mut rollouts = operate::rollouts(&survey, topology, &mut workspace.report);
        rollouts.retain(|rollout| {
            target.as_ref().map_or(rollout.is_under_way(), |target| target.name == rollout.name)
        });
        workspace.check(Ok(()))?;
        drop(survey);
        if has_changed {
            store::put_packages(topology.map(|id| &state.fleet.topologies[id]), &mut workspace.resources);
            workspace.save()?;
        }
        workspace.end_progress();

        if !self.output.is_table() {
            return self.output.print(&COLUMNS, self.rows(&rollouts));
        }
        if rollouts.is_empty() {
            return terminal::println("No rollout is under way.");
        }
        // The count is of what Git has, and a cluster may lag behind that.
        let columns = COLUMNS.map(|column| if column == "running" { "shipped" } else { column });
        self.output.print(&columns[..COLUMNS.len() - usize::from(target.is_some())], self.rows(&rollouts))?;
        match step {
            None => Ok(()),
            Some(_) if has_changed => {
                let next = if is_shipped { "commit and ship it" } else { "`kweave render`" };
                terminal::println(format_args!("Edited the Template. Run `kweave review`, and then {next}."))
            }
            Some(RolloutStep::AddWave { .. }) => {
                terminal::println("Those sites are meant for that template already.")
            }
            Some(_) => terminal::println("The Template has no waves, so there is nothing to change."),
        }
    }

    fn rows(&self, rollouts: &[operate::Rollout]) -> Vec<Vec<Json>> {
        let mut rows = Vec::new();
        for rollout in rollouts {
            for version in &rollout.versions {
                let counts =
                    [version.sites, version.scheduled, version.waiting, version.frozen, version.running];
                let waves = if self.output.is_table() {
                    version.waves.join("; ").into()
                } else {
                    version.waves.clone().into()
                };
                let mut row = vec![version.template.as_str().into()];
                row.extend(counts.map(Json::from));
                row.extend([waves, rollout.name.as_str().into()]);
                rows.push(row);
            }
        }
        rows
    }
}
