//! `kweave review`.

mod markdown;
pub mod text;

use anyhow::Result;
use clap::{Args, ValueEnum};
use sdk::select::Selector;

use super::forecast::ForecastOptions;
use super::terminal::{self, count};
use super::{choice, listing};
use operate::Keys;
use operate::review::{Detail, Forecast, Group, Kind, Overridden};

#[derive(Args)]
pub struct Review {
    /// Deployment IDs, or globs such as 'eu/*'; all by default
    #[arg(value_name = "ID")]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    detail: DetailOptions,
    #[command(flatten)]
    forecast: ForecastOptions,
}

#[derive(Args)]
pub struct DetailOptions {
    /// Show the text of a first or removed deployment's objects, not only their names
    #[arg(long)]
    full: bool,
    /// Show that text, and the values of Secrets too
    #[arg(long)]
    show_secrets: bool,
}

impl DetailOptions {
    pub fn detail(&self) -> Detail {
        Detail { shows_secrets: self.show_secrets, is_full: self.full || self.show_secrets }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// For a comment on a pull request
    Markdown,
    Json,
}

impl Review {
    pub fn run(self) -> Result<()> {
        let mut workspace = self.forecast.open(".".as_ref())?;
        let outlook = self.forecast.outlook(&mut workspace)?;
        let forecast = workspace.check(Forecast::new(outlook.base(), &outlook.approved))?;
        workspace.end_progress();
        let selector = self
            .select
            .as_ref()
            .map(|selector| choice::in_full(selector, &Keys::of_deployments(&outlook.approved)));
        let chosen =
            choice::deployments(forecast.ids(), &self.patterns, selector.as_ref(), &outlook.approved)?;
        let chosen: foldhash::HashSet<String> = chosen.into_iter().map(Into::into).collect();
        let review = forecast.review(|id| chosen.contains(id), self.detail.detail())?;
        match self.format {
            Format::Text => terminal::print(|out| text::write(out, &review))?,
            Format::Markdown => terminal::print(|out| markdown::write(out, &review))?,
            Format::Json => listing::print_json(&review)?,
        }
        // The process ends now, and freeing a large fleet piece by piece takes a noticeable time.
        std::mem::forget((workspace, outlook));
        Ok(())
    }
}

/// "42 deployments change".
fn title(group: &Group) -> String {
    let (one, many) = match group.kind {
        Kind::Removal => ("is to be removed", "are to be removed"),
        _ if group.objects.is_empty() => ("changes no object", "change no object"),
        Kind::First => ("is new", "are new"),
        Kind::Change => ("changes", "change"),
    };
    format!(
        "{} {}",
        count(group.deployments.len(), "deployment"),
        if group.deployments.len() == 1 { one } else { many }
    )
}

fn conclusion(groups: &[Group]) -> String {
    let changing: Vec<_> = groups.iter().filter(|group| !group.objects.is_empty()).collect();
    let deployments = count(changing.iter().map(|group| group.deployments.len()).sum(), "deployment");
    let sentence = match changing.len() {
        0 => "Nothing would change on the clusters".into(),
        ways => format!("{deployments} would change, in {}", count(ways, "way")),
    };
    match groups.iter().map(|group| group.awaiting_approval.len()).sum() {
        0 => format!("{sentence}."),
        1 => format!("{sentence}; 1 awaits approval."),
        waiting => format!("{sentence}; {waiting} await approval."),
    }
}

/// "An override of 2 deployments hides a change of the template".
fn overridden_title(overridden: &Overridden) -> String {
    format!(
        "An override of {} hides a change of the template",
        count(overridden.deployments.len(), "deployment")
    )
}
