//! `kweave images list`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use kweave_images::discovery::Use;
use serde_json::{Value as Json, json};

use super::{Building, Options, Paths};
use crate::cli::listing::{Format, Output};
use crate::cli::terminal::{self, BOLD};
use repository::Repository;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    options: Options,
}

type ByImage<'i> = BTreeMap<String, Vec<Use<'i>>>;

impl List {
    pub fn run(self) -> Result<()> {
        let mut run = self.options.setup(self.paths.paths)?.read()?;
        let survey = run.survey(&self.building)?;
        run.warn(&survey.omissions);
        run.finish()?;
        let repository = &run.repository;
        let mut images = ByImage::new();
        for used in
            survey.uses(&repository.inventory).into_iter().filter(|used| !run.exceptions.has(&used.image))
        {
            images.entry(used.image.to_string()).or_default().push(used);
        }
        let outcome = match self.output.format {
            Format::Table => terminal::print(|out| write_table(out, &images, repository)),
            Format::Name => {
                images.retain(|_, uses| uses.iter().any(|used| !used.is_placeholder));
                terminal::print(|out| images.keys().try_for_each(|image| writeln!(out, "{image}")))
            }
            Format::Json | Format::Yaml => {
                let row = |(image, uses): (&String, &Vec<Use>)| {
                    vec![image.as_str().into(), uses.iter().map(|used| place(used, repository)).collect()]
                };
                self.output.print(&["image", "places"], images.iter().map(row).collect())
            }
        };
        // The process ends now, and freeing each place would take a tenth of its time.
        std::mem::forget(images);
        std::mem::forget(run);
        outcome
    }
}

fn file_of(used: &Use, repository: &Repository) -> String {
    repository.shown(&repository.inventory.sources()[used.source].file)
}

fn place(used: &Use, repository: &Repository) -> Json {
    let (file, field) = (file_of(used, repository), used.at.to_string());
    json!({"file": file, "line": used.line, "field": field, "placeholder": used.is_placeholder})
}

/// Text from a file as one line.
fn one_line(text: String) -> String {
    if text.contains(char::is_control) { text.escape_debug().to_string() } else { text }
}

fn write_table(out: &mut dyn Write, images: &ByImage, repository: &Repository) -> io::Result<()> {
    let mut rows = Vec::new();
    for (image, uses) in images {
        rows.extend(
            uses.iter()
                .map(|used| (image, one_line(format!("{}:{}", file_of(used, repository), used.line)), used)),
        );
    }
    // One digest should not push every row past the edge of the terminal.
    let width = |header: &str, lengths: &mut dyn Iterator<Item = usize>| {
        lengths.filter(|&length| length <= 80).fold(header.len(), usize::max)
    };
    let first = width("IMAGE", &mut images.keys().map(String::len));
    let second = width("FILE", &mut rows.iter().map(|row| row.1.chars().count()));
    writeln!(out, "{BOLD}{:first$}  {:second$}  FIELD{BOLD:#}", "IMAGE", "FILE")?;
    for (image, file, used) in rows {
        let mark = if used.is_placeholder { " (placeholder)" } else { "" };
        writeln!(out, "{image:first$}  {file:second$}  {}{mark}", one_line(used.at.to_string()))?;
    }
    Ok(())
}
