//! `kweave status`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldhash::HashSet;
use sdk::select::Selector;

use super::listing::Output;
use super::workspace::Workspace;
use super::{choice, terminal};
use directory::Access;
use fleet::schedule::State;
use operate::{DeploymentStatus, Keys};

const COLUMNS: [&str; 6] = ["id", "site", "template", "state", "reason", "scheduledTemplate"];

#[derive(Args)]
pub struct Status {
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// Only deployments whose ID matches, such as 'eu/*'
    #[arg(long = "id", value_name = "GLOB")]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// Only deployments in these states
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',', ignore_case = true, value_parser = states())]
    states: Vec<State>,
    /// Count the deployments by template and state
    #[arg(long)]
    summary: bool,
    /// Exit 1 unless all of them are scheduled or frozen
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

fn states() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.map(State::name))
        .try_map(|name| State::parse(&name).ok_or("it is not a state"))
}

impl Status {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(&self.directory, Access::Read)?;
        let fleet = workspace.take_fleet()?;
        let selector =
            self.select.as_ref().map(|selector| choice::in_full(selector, &Keys::of_deployments(&fleet)));
        let ids =
            choice::deployments(choice::all_deployments(&fleet), &self.patterns, selector.as_ref(), &fleet)?;
        let packages = ids.into_iter().map(|id| &fleet.deployments[id]);
        let mut statuses = operate::statuses(packages, &fleet, &mut workspace.report);
        workspace.check(Ok(()))?;
        workspace.end_progress();
        statuses.retain(|status| self.states.is_empty() || self.states.contains(&status.state));
        if self.summary {
            self.print_summary(&statuses)?;
        } else {
            self.print_rows(&statuses)?;
        }
        let unsettled = statuses.iter().filter(|status| !status.is_settled()).count();
        let all = terminal::count(statuses.len(), "deployment");
        ensure!(!self.check || unsettled == 0, "neither scheduled nor frozen: {unsettled} of {all}");
        Ok(())
    }

    fn print_summary(&self, statuses: &[DeploymentStatus]) -> Result<()> {
        let row = |((template, state), count): ((Option<&str>, State), usize)| {
            vec![template.into(), state.name().into(), count.into()]
        };
        self.output
            .print(&["template", "state", "count"], operate::tallies(statuses).into_iter().map(row).collect())
    }

    fn print_rows(&self, statuses: &[DeploymentStatus]) -> Result<()> {
        // A table has the last column only when it has something to tell, and gives each advice once.
        let is_behind = |status: &DeploymentStatus| {
            status.scheduled_template.is_some() && status.scheduled_template != status.template
        };
        let is_short = self.output.is_table() && !statuses.iter().any(is_behind);
        let mut advised = HashSet::default();
        let row = |status: &DeploymentStatus| {
            let DeploymentStatus { id, site, template, scheduled_template, state, reason, standing } = status;
            let brief =
                self.output.is_table().then(|| standing.reason_with(id, |remedy| advised.insert(remedy)));
            let reason = brief.as_deref().or(reason.as_deref());
            [Some(*id), *site, *template, Some(state.name()), reason, *scheduled_template]
                .map(Into::into)
                .to_vec()
        };
        self.output
            .print(&COLUMNS[..COLUMNS.len() - usize::from(is_short)], statuses.iter().map(row).collect())
    }
}
