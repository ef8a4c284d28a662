//! `kweave review`.

pub mod approving;
mod markdown;
pub mod offers;
pub mod outlook;
pub mod text;

use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};
use sdk::select::Selector;

use self::offers::Offers;
use self::outlook::{ForecastOptions, Outlook};
use super::terminal::{self, count};
use super::{choice, listing};
use operate::Keys;
use operate::review::{self, Blocked, Detail, Forecast, Group, Kind, Outcome, Overridden, Stage};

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
    /// Show that text, and secret values too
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
    /// `directory` is where `-C` has led, for the commands that the review offers.
    pub fn run(self, directory: Option<&Path>) -> Result<()> {
        let mut workspace = self.forecast.open(".".as_ref())?;
        let outlook = self.forecast.outlook(&mut workspace)?;
        let forecast = outlook.forecast(&mut workspace)?;
        workspace.end_progress();
        let chosen = chosen(&forecast, &outlook, &self.patterns, self.select.as_ref())?;
        let mut review = forecast.review(|id| chosen.contains(id), self.detail.detail())?;
        let offers =
            Offers { outlook: &outlook, directory, patterns: &self.patterns, select: self.select.as_ref() };
        offers.add_to(&mut review);
        let setting =
            Setting { write: offers.write(), since: self.forecast.since.as_deref().unwrap_or_default() };
        match self.format {
            Format::Text => terminal::print(|out| text::write(out, &review, &setting))?,
            Format::Markdown => terminal::print(|out| markdown::write(out, &review, &setting))?,
            Format::Json => listing::print_json(&review)?,
        }
        // The process ends now, and freeing a large fleet piece by piece takes a noticeable time.
        std::mem::forget((workspace, outlook));
        Ok(())
    }
}

/// The IDs that patterns and a selector stand for.
pub fn chosen(
    forecast: &Forecast,
    outlook: &Outlook,
    patterns: &[String],
    select: Option<&Selector>,
) -> Result<foldhash::HashSet<String>> {
    let selector = select.map(|selector| choice::in_full(selector, &Keys::of_deployments(&outlook.approved)));
    let chosen = choice::deployments(forecast.ids(), patterns, selector.as_ref(), &outlook.approved)?;
    Ok(chosen.into_iter().map(Into::into).collect())
}

/// What the words of a review depend on, besides its data.
pub struct Setting<'a> {
    /// The command that brings `clusters/` up to date.
    write: String,
    /// Empty without `--since`.
    since: &'a str,
}

fn effect(group: &Group) -> &'static str {
    if group.stage == Stage::Waiting { "Waits" } else { "Ships" }
}

/// "2 deployments Failed, and would keep their output".
fn blocked_title(blocked: &Blocked) -> String {
    let outcome = match (blocked.output, blocked.deployments.len()) {
        (Outcome::Kept, 1) => ", and would keep its output",
        (Outcome::Kept, _) => ", and would keep their output",
        (Outcome::None, _) => ", and would have no output",
        (Outcome::Changed, _) => "",
    };
    format!("{} {}{outcome}", count(blocked.deployments.len(), "deployment"), blocked.state.name())
}

/// The sentences that follow the conclusion.
fn notes(review: &review::Review, Setting { write, since }: &Setting) -> Vec<String> {
    let mut notes = Vec::new();
    if review.groups.iter().any(|group| group.stage == Stage::Pending) {
        notes.push(format!("What ships and is not in clusters/ yet is written by `{write}`."));
    }
    if review.already_pending > 0 {
        let deployments = count(review.already_pending, "deployment");
        notes.push(format!(
            "Not shown: {deployments} that `{write}` would change at {since} too, in the same way."
        ));
    }
    if review.already_waiting > 0 {
        let deployments = count(review.already_waiting, "deployment");
        notes.push(format!("Not shown: {deployments} that already waited at {since}, for the same change."));
    }
    notes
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
    // A deployment may have one change that ships, and another that waits.
    let distinct = |groups: &mut dyn Iterator<Item = &&Group>| {
        groups.flat_map(|group| &group.deployments).collect::<foldhash::HashSet<_>>().len()
    };
    let deployments = count(distinct(&mut changing.iter()), "deployment");
    let mut sentence = match changing.len() {
        0 => "Nothing would change on the clusters".into(),
        ways => format!("{deployments} would change, in {}", count(ways, "way")),
    };
    match distinct(&mut changing.iter().filter(|group| group.stage != Stage::Waiting)) {
        0 => {}
        1 => sentence += "; 1 ships",
        shipping => sentence += &format!("; {shipping} ship"),
    }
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
