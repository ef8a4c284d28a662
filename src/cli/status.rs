//! `kweave status`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldhash::HashSet;
use sdk::select::Selector;
use serde_json::Value as Json;

use super::choice::Wanted;
use super::listing::Output;
use super::run_options::ExecOption;
use super::workspace::Workspace;
use super::{choice, terminal};
use directory::Access;
use fleet::SiteState;
use fleet::objects::images_of;
use fleet::standing::Phase;
use globset::{Glob, GlobMatcher};
use operate::{DeploymentStatus, Keys};

const COLUMNS: [&str; 7] = ["id", "site", "template", "state", "reason", "scheduledTemplate", "overrides"];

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
    states: Vec<Phase>,
    /// Only deployments whose output holds an image that matches, such as '*/web:1.*'
    #[arg(long, value_name = "GLOB", value_parser = Glob::new)]
    image: Option<Glob>,
    /// Count the deployments by template and state
    #[arg(long)]
    summary: bool,
    /// Exit 1 unless all of them are scheduled or frozen
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    exec: ExecOption,
}

fn states() -> impl TypedValueParser<Value = Phase> {
    PossibleValuesParser::new(Phase::ALL.map(Phase::name))
        .try_map(|name| Phase::parse(&name).ok_or("it is not a state"))
}

/// A glob may leave out the image's digest, or its tag too.
fn is_match(glob: &GlobMatcher, image: &str) -> bool {
    let tagged = image.split('@').next().unwrap_or(image);
    let name = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(tagged, |(name, _)| name);
    [image, tagged, name].iter().any(|spelling| glob.is_match(spelling))
}

impl Status {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(&self.directory, Access::Read)?;
        (workspace.wanted, workspace.exec) = (Wanted::by(&self.patterns), self.exec);
        let mut state = workspace.fleet()?;
        workspace.inspect(&mut state)?;
        state.add_leaving()?;
        let selector =
            self.select.as_ref().map(|selector| choice::in_full(selector, &Keys::of_deployments(&state)));
        let ids =
            choice::deployments(choice::all_deployments(&state), &self.patterns, selector.as_ref(), &state)?;
        let packages = ids.into_iter().filter_map(|id| state.deployment(id));
        let mut statuses = operate::statuses(packages, &state, &mut workspace.report);
        if let Some(glob) = &self.image {
            let matcher = glob.compile_matcher();
            let holds_image = |status: &DeploymentStatus, _: &mut _| {
                let Some(site) = state.site_of(status.id) else { return Ok(false) };
                Ok(images_of(site.objects_of(status.id, &state.fleet)?)
                    .iter()
                    .any(|image| is_match(&matcher, image)))
            };
            let mut answers = workspace.report.map(&statuses, holds_image).into_iter();
            statuses.retain(|_| answers.next() == Some(Some(true)));
        }
        workspace.check(Ok(()))?;
        workspace.end_progress();
        statuses.retain(|status| self.states.is_empty() || self.states.contains(&status.state));
        if self.summary {
            self.print_summary(&statuses)?;
        } else {
            self.print_rows(&statuses)?;
        }
        let is_whole_fleet = self.patterns.is_empty() && self.select.is_none();
        let has_broken_freeze =
            |site: &&SiteState| site.record.as_ref().is_some_and(|record| record.has_broken_freeze);
        if let Some(site) =
            state.sites.values().find(has_broken_freeze).filter(|_| self.check && is_whole_fleet)
        {
            bail!(
                "the output of {0} has changed since it was frozen; put it back, or accept it with `kweave site freeze {0}`",
                site.id
            );
        }
        let unsettled = statuses.iter().filter(|status| !status.is_settled()).count();
        let all = terminal::count(statuses.len(), "deployment");
        ensure!(!self.check || unsettled == 0, "neither scheduled nor frozen: {unsettled} of {all}");
        Ok(())
    }

    fn print_summary(&self, statuses: &[DeploymentStatus]) -> Result<()> {
        let row = |((template, state), count): ((Option<&str>, Phase), usize)| {
            vec![template.into(), state.name().into(), count.into()]
        };
        self.output
            .print(&["template", "state", "count"], operate::tallies(statuses).into_iter().map(row).collect())
    }

    fn print_rows(&self, statuses: &[DeploymentStatus]) -> Result<()> {
        // A table has the last two columns only when they have something to tell, and gives each advice once.
        let is_behind = |status: &DeploymentStatus| {
            status.scheduled_template.is_some() && status.scheduled_template != status.template
        };
        let is_shown = |column: &&str| match *column {
            _ if !self.output.is_table() => true,
            "scheduledTemplate" => statuses.iter().any(is_behind),
            "overrides" => statuses.iter().any(|status| !status.overrides.is_empty()),
            _ => true,
        };
        let columns: Vec<_> = COLUMNS.into_iter().filter(is_shown).collect();
        let mut advised = HashSet::default();
        let row = |status: &DeploymentStatus| {
            let DeploymentStatus {
                id,
                site,
                template,
                scheduled_template,
                state,
                reason,
                standing,
                overrides,
                ..
            } = status;
            let brief =
                self.output.is_table().then(|| standing.reason_with(id, |remedy| advised.insert(remedy)));
            let reason = brief.as_deref().or(reason.as_deref());
            let names = || Vec::from_iter(overrides.iter().map(|file| sdk::path::file_name(file))).join(", ");
            let overrides: Json =
                if self.output.is_table() { names().into() } else { overrides.clone().into() };
            let cells = [Some(*id), *site, *template, Some(state.name()), reason, *scheduled_template]
                .map(Json::from);
            let cells = COLUMNS.into_iter().zip(cells.into_iter().chain([overrides]));
            cells.filter(|(column, _)| columns.contains(column)).map(|(_, cell)| cell).collect()
        };
        self.output.print(&columns, statuses.iter().map(row).collect())
    }
}
