//! `kweave live`.

mod ask;
mod gate;
pub mod kept;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use cluster::{Difference, Health};
use directory::Access;
use fleet::{FleetState, site_of};
use operate::Keys;
use sdk::select::Selector;
use serde_json::Value as Json;

use self::ask::{Reading, Shipped};
pub use self::gate::require_health;
use super::choice::{self, Wanted};
use super::listing::{Format, Output, one_line};
use super::terminal::{self, BOLD, GREEN, RED};
use super::workspace::Workspace;

/// How long a cluster has to answer, unless the user says otherwise.
pub const USUAL_TIMEOUT: &str = "10";
/// A year, which keeps a deadline within what a clock can count.
const MOST_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

#[derive(Args)]
pub struct Live {
    /// Deployments or sites, by ID or by a glob such as 'eu/*'; without any, all that have shipped
    #[arg(value_name = "ID")]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// Exit 1 unless all of them are healthy
    #[arg(long)]
    check: bool,
    /// Show every object that is not healthy, and each drifted field with both its values
    #[arg(long)]
    diff: bool,
    /// How long a cluster has to answer
    #[arg(long, value_name = "SECONDS", default_value = USUAL_TIMEOUT, value_parser = patience)]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
}

/// A number of seconds, which may end in `s` as kubectl's do.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.strip_suffix('s').unwrap_or(text).parse() {
        Ok(number @ 0.0..=MOST_SECONDS) => Ok(Duration::from_secs_f64(number)),
        _ => Err("write a number of seconds, such as 30"),
    }
}

/// The time for one answer.
pub fn patience(text: &str) -> Result<Duration, &'static str> {
    let duration = seconds(text)?;
    if duration.is_zero() { Err("no cluster answers in no time") } else { Ok(duration) }
}

impl Live {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Read)?;
        workspace.wanted = Wanted::by(&self.patterns);
        let state = workspace.stored_fleet()?;
        let shipped = workspace.check(Shipped::of(&state))?;
        let ids = self.chosen(&shipped, &state)?;
        workspace.end_progress();
        // A render need not wait for slow clusters.
        let root = workspace.directory.root().to_owned();
        drop(workspace.directory);

        let readings = shipped.ask(&ids, self.timeout)?;
        kept::save(&root, &readings, self.patterns.is_empty() && self.select.is_none());
        self.print(&readings)?;
        if self.check {
            ensure!(!readings.is_empty(), "nothing has shipped, so nothing is healthy");
            let count = readings.iter().filter(|reading| reading.health != Health::Healthy).count();
            ensure!(count == 0, "not healthy: {count} of {}", terminal::count(readings.len(), "deployment"));
        }
        Ok(())
    }

    /// The IDs that the arguments stand for, and that have an output.
    fn chosen(&self, shipped: &Shipped, state: &FleetState) -> Result<BTreeSet<String>> {
        let all: BTreeSet<_> = shipped.ids().chain(choice::all_deployments(state)).collect();
        let mut patterns = Vec::new();
        for pattern in &self.patterns {
            let id = choice::as_id(pattern);
            if all.contains(id.as_str())
                || state.fleet.sites.get(&id).is_none() && !state.sites.contains_key(&id)
            {
                patterns.push(pattern.clone());
                continue;
            }
            let of_site: Vec<_> =
                all.iter().filter(|other| site_of(other) == id).map(|&id| id.to_owned()).collect();
            ensure!(!of_site.is_empty(), "nothing has shipped to the site {id}");
            patterns.extend(of_site);
        }
        let selector =
            self.select.as_ref().map(|selector| choice::in_full(selector, &Keys::of_deployments(state)));
        let ids = choice::deployments(all, &patterns, selector.as_ref(), state)?;
        let (with_output, without): (Vec<_>, Vec<_>) = ids.into_iter().partition(|id| shipped.has(id));
        let named = terminal::some_of(&without, 3);
        if with_output.is_empty() && (!self.patterns.is_empty() || self.select.is_some()) {
            bail!("there is no output to compare for {named}; `kweave status` says why");
        }
        let is_waiting = |id: &&str| {
            state.fleet.sites.get(site_of(id)).is_some()
                && !state.record_of(id).is_some_and(|record| record.is_scheduled())
        };
        let waiting: Vec<_> = without.into_iter().filter(is_waiting).collect();
        if !waiting.is_empty() {
            terminal::warning(format_args!(
                "left out, since nothing has shipped yet: {}",
                terminal::some_of(&waiting, 3)
            ));
        }
        Ok(with_output.into_iter().map(Into::into).collect())
    }

    fn print(&self, readings: &[Reading]) -> Result<()> {
        if readings.is_empty() && self.output.is_table() {
            return terminal::println("Nothing has shipped yet.");
        }
        let has_objects = self.diff && matches!(self.output.format, Format::Json | Format::Yaml);
        let columns = &["id", "health", "reason", "objects"][..if has_objects { 4 } else { 3 }];
        let mut rows = Vec::new();
        for Reading { id, health, reason, objects, .. } in readings {
            let reason = if reason.is_empty() { Json::Null } else { reason.as_str().into() };
            let mut row = vec![id.as_str().into(), health.to_string().into(), reason];
            if has_objects {
                row.push(serde_json::to_value(objects)?);
            }
            rows.push(row);
        }
        self.output.print(columns, rows)?;
        if self.diff && self.output.is_table() {
            terminal::print(|out| readings.iter().try_for_each(|reading| write_objects(out, reading)))?;
        }
        Ok(())
    }
}

fn write_objects(out: &mut dyn Write, reading: &Reading) -> io::Result<()> {
    for verdict in &reading.objects {
        let title = one_line(&format!("{}: {}", reading.id, verdict.object));
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
        if verdict.differences.is_empty() {
            writeln!(out, "  {}: {}", verdict.health, one_line(&verdict.reason))?;
        }
        verdict.differences.iter().try_for_each(|difference| write_difference(out, difference))?;
    }
    Ok(())
}

fn write_difference(out: &mut dyn Write, Difference { field, shipped, live }: &Difference) -> io::Result<()> {
    writeln!(out, "  {}", one_line(field))?;
    // A file in a ConfigMap is compared line by line.
    if let Some((shipped, live)) =
        shipped.as_str().zip(live.as_str()).filter(|(text, _)| text.trim().contains('\n'))
    {
        writeln!(out, "    {RED}--- shipped{RED:#}\n    {GREEN}+++ live{GREEN:#}")?;
        for line in diff::lines(shipped, live) {
            let style = match line.tag {
                diff::Tag::Removed => RED,
                diff::Tag::Added => GREEN,
                _ => anstyle::Style::new(),
            };
            line.to_string()
                .lines()
                .try_for_each(|text| writeln!(out, "    {style}{}{style:#}", one_line(text)))?;
        }
        return Ok(());
    }
    let [shipped, live] = [shipped, live].map(|value| one_line(&shown(value)));
    writeln!(out, "    {RED}shipped: {shipped}{RED:#}\n    {GREEN}live:    {live}{GREEN:#}")
}

/// A value of a [`Difference`], for people.
fn shown(value: &Json) -> String {
    match value {
        Json::Null => "(missing)".into(),
        _ if value == sdk::secrets::HIDDEN => sdk::secrets::HIDDEN.into(),
        _ => value.to_string(),
    }
}
