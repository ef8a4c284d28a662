//! `kweave why`.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use directory::Access;
use serde::Serialize;

use super::choice::Wanted;
use super::listing::{self, one_line};
use super::run_options::ExecOption;
use super::terminal::{self, BOLD, GREEN};
use super::workspace::{Reading, Workspace};
use operate::{
    Choice, DeploymentStatus, Evaluated, Explainer, Explanation, NextStep, Placed, Reach, Survey, Term,
};

#[derive(Args)]
pub struct Why {
    site: String,
    /// A deployment, Placement or topology; this also shows each expression and its result
    name: Option<String>,
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    format: Format,
    /// Show the expressions of Secrets too
    #[arg(long, requires = "name")]
    show_secrets: bool,
    #[command(flatten)]
    exec: ExecOption,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    explanation: Explanation<'a>,
    expressions: Vec<Evaluated>,
}

impl Why {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open_for(".".as_ref(), Access::Read, Reading::WITHOUT_OUTPUTS)?;
        (workspace.wanted, workspace.exec) = (Wanted::by(&[&self.site]), self.exec);
        let state = workspace.fleet_even_if_faulty()?;
        workspace.end_progress();
        let site = state.fleet.sites.find("site", &self.site)?;
        let survey = Survey::of(&state);
        let explainer = Explainer::new(&survey, &workspace.resources);
        let mut answer = Answer { explanation: explainer.site(site)?, expressions: Vec::new() };
        if let Some(name) = &self.name {
            answer.explanation.narrow_to(name)?;
            for id in answer.explanation.deployment_ids() {
                answer.expressions.extend(explainer.expressions(id, site, self.show_secrets)?);
            }
        }
        match self.format {
            Format::Text => terminal::print(|out| write(out, &answer)),
            Format::Json => listing::print_json(&answer),
        }
    }
}

fn write(out: &mut dyn Write, Answer { explanation, expressions }: &Answer) -> io::Result<()> {
    let site = explanation.site;
    match explanation.frozen.map(|freeze| freeze.reason.as_deref()) {
        Some(Some(reason)) => writeln!(out, "{BOLD}The site {site}{BOLD:#} is frozen: {}", one_line(reason))?,
        Some(None) => writeln!(out, "{BOLD}The site {site}{BOLD:#} is frozen")?,
        None => writeln!(out, "{BOLD}The site {site}{BOLD:#}")?,
    }
    for error in &explanation.errors {
        writeln!(out, "\n{BOLD}The fleet does not render:{BOLD:#} {error}")?;
    }
    if explanation.placements.is_empty() && explanation.other_deployments.is_empty() {
        writeln!(out, "\nThe fleet has no Placement; `kweave deploy` writes one.")?;
    }
    for reach in &explanation.placements {
        write_reach(out, reach, site, expressions)?;
    }
    for status in &explanation.other_deployments {
        writeln!(out, "\n{BOLD}{}{BOLD:#}: no Placement asks for it", status.id)?;
        write_state(out, Some(status), status.next_step().as_ref())?;
        write_expressions(out, status.id, expressions)?;
    }
    Ok(())
}

fn write_reach(out: &mut dyn Write, reach: &Reach, site: &str, expressions: &[Evaluated]) -> io::Result<()> {
    write!(
        out,
        "\n{BOLD}{}{BOLD:#} (Placement {}, Template {}) ",
        reach.name, reach.placement, reach.template
    )?;
    if reach.reaches {
        writeln!(out, "{GREEN}reaches{GREEN:#} {site}")?;
    } else {
        writeln!(out, "does not reach {site}")?;
    }
    reach.sites.iter().try_for_each(|choice| write_choice(out, choice))?;
    if reach.waits {
        field(
            out,
            "waits",
            "until its errors are mended and its merge sources prepared; `kweave render` says which",
        )?;
    }
    let Some(Placed { id, template, wave, waves, merges, status, next_step }) = &reach.deployment else {
        return Ok(());
    };
    waves.iter().try_for_each(|choice| write_choice(out, choice))?;
    field(out, "template", &wave.map_or(template.to_string(), |wave| format!("{template}, by wave {wave}")))?;
    if !merges.is_empty() {
        field(out, "merges", &merges.join(", "))?;
    }
    if let Some(running) =
        status.as_ref().and_then(|status| status.scheduled_template).filter(|running| running != template)
    {
        field(out, "output", &format!("from {running}"))?;
    }
    write_state(out, status.as_ref(), next_step.as_ref())?;
    write_expressions(out, id, expressions)
}

fn write_choice(out: &mut dyn Write, Choice { by, matches, terms, note }: &Choice) -> io::Result<()> {
    let verdict = if *matches { "matches" } else { "no match" };
    for Term { term, key, value, origin, .. } in terms {
        let fact = match value.zip(*origin) {
            Some((value, origin)) => format!("the site has {value:?}, from {origin}"),
            None => format!("the site has no {key}"),
        };
        field(out, verdict, &format!("{by} wants {term}, and {fact}"))?;
    }
    note.iter().try_for_each(|note| field(out, verdict, &format!("{by}: {note}")))
}

fn write_state(
    out: &mut dyn Write,
    status: Option<&DeploymentStatus>,
    next: Option<&NextStep>,
) -> io::Result<()> {
    for file in status.into_iter().flat_map(|status| &status.overrides) {
        field(out, "override", file)?;
    }
    let state = status.map_or("not made yet", |status| status.state.name());
    let cause =
        status.and_then(DeploymentStatus::cause).map(|cause| format!(": {cause}")).unwrap_or_default();
    field(out, "state", &format!("{state}{cause}"))?;
    match next {
        Some(NextStep { text, command: Some(command) }) => {
            field(out, "next", &format!("{text}: `{command}`"))
        }
        Some(NextStep { text, command: None }) => field(out, "next", text),
        None => Ok(()),
    }
}

fn write_expressions(out: &mut dyn Write, id: &str, all: &[Evaluated]) -> io::Result<()> {
    for Evaluated { file, resource, field: place, expression, result, error, .. } in
        all.iter().filter(|evaluated| evaluated.deployment == id)
    {
        field(out, "expands", &format!("{file}: {resource}: {place}"))?;
        let outcome = match (result, error) {
            (Some(result), _) => format!("gives {result}"),
            (None, Some(error)) => format!("fails: {error}"),
            (None, None) => "(--show-secrets shows it)".into(),
        };
        field(out, "", &format!("{} {outcome}", expression.as_deref().unwrap_or("a Secret's value")))?;
    }
    Ok(())
}

fn field(out: &mut dyn Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {label:<10}{}", one_line(text))
}
