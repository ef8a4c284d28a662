//! What a checking command found, for a person or for CI: the output formats, and baselines.

mod baseline;
mod formats;

use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use sdk::Severity;

use self::baseline::Baseline;
use super::terminal::{self, Reported, count};

/// An error or a warning, with the name of the check that gave it.
pub struct Finding {
    /// A short name that does not change between releases, such as `schema`.
    rule: &'static str,
    detail: sdk::Finding,
}

impl Finding {
    /// The file of `detail` is a path from the working directory. A baseline knows a finding by its
    /// message, so that must hold no line number.
    pub fn new(rule: &'static str, detail: sdk::Finding) -> Self {
        Self { rule, detail }
    }

    fn is_error(&self) -> bool {
        self.detail.severity() == Severity::Error
    }

    /// Its file, as a path from the real `directory`.
    fn file_from(&self, directory: &Path) -> Option<String> {
        let file = std::path::absolute(self.detail.file()?).ok()?;
        let mut plain = PathBuf::new();
        for component in file.components() {
            match component {
                Component::ParentDir => _ = plain.pop(),
                other => plain.push(other),
            }
        }
        let shared = directory.iter().zip(&plain).take_while(|(ours, theirs)| ours == theirs).count();
        let up = directory.iter().skip(shared).map(|_| "..".into());
        let down = plain.iter().skip(shared).map(|name| name.to_string_lossy());
        Some(up.chain(down).collect::<Vec<_>>().join("/"))
    }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// One line for each finding, on standard error
    #[default]
    Text,
    /// A list of objects
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// The options of a command that reports findings.
#[derive(Args)]
pub struct Reporting {
    /// How to print what is found
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    /// Pass the errors that this file records
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,
    /// Record today's errors in this file, and pass
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

impl Reporting {
    /// Whether a program or a baseline gets the findings, so that none may stand for others.
    pub fn is_for_programs(&self) -> bool {
        self.output != Format::Text || self.baseline.is_some() || self.write_baseline.is_some()
    }

    /// Prints the findings that no baseline passes, and then the summary. Fails if one of them is an error.
    pub fn report(&self, mut findings: Vec<Finding>, summary: &str) -> Result<()> {
        findings.retain(|finding| finding.detail.severity() != Severity::Info);
        let mut summary = summary.to_owned();
        if let Some(file) = &self.write_baseline {
            let errors: Vec<_> = findings.extract_if(.., |finding| finding.is_error()).collect();
            Baseline::write(file, &errors)?;
            summary += &format!("\nRecorded {} in {}.", count(errors.len(), "error"), file.display());
        } else if let Some(file) = &self.baseline {
            let (mut baseline, before) = (Baseline::read(file)?, findings.len());
            findings.retain(|finding| !(finding.is_error() && baseline.take(finding)));
            summary +=
                &format!("\n{} passes {}.", file.display(), count(before - findings.len(), "known error"));
            if baseline.unused() > 0 {
                summary += &format!(" This run did not find {} that it records.", baseline.unused());
            }
        }

        match self.output {
            Format::Text => {
                let mut out = BufWriter::new(anstream::stderr());
                for Finding { detail, .. } in &findings {
                    terminal::message(&mut out, detail.severity(), detail);
                }
            }
            Format::Json => terminal::println(format_args!("{:#}", formats::json(&findings)))?,
            Format::Sarif => terminal::println(format_args!("{:#}", formats::sarif(&findings, &top()?)))?,
            Format::Github => {
                let top = top()?;
                terminal::print(|out| {
                    findings
                        .iter()
                        .try_for_each(|finding| writeln!(out, "{}", formats::github(finding, &top)))
                })?;
            }
        }
        match self.output {
            Format::Text | Format::Github => terminal::println(summary)?,
            Format::Json | Format::Sarif => _ = writeln!(anstream::stderr(), "{summary}"),
        }
        if findings.iter().any(Finding::is_error) { Err(Reported.into()) } else { Ok(()) }
    }
}

/// A forge looks files up from the top of the Git repository. Outside one, paths start at the working directory.
fn top() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    Ok(here.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&here).to_owned())
}
