//! The errors that a repository had when it adopted a check.
//!
//! An error is known by its file, resource, field and message, and not by its line or its place in a
//! list. Each record passes one error, so a second copy of a known error is new.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::cli::whole_file;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    findings: Vec<Record>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
struct Record {
    /// From the baseline's directory, so that it does not matter where the command runs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    file: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    resource: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    field: String,
    rule: String,
    message: String,
}

impl Record {
    fn of(finding: &Finding, directory: &Path) -> Self {
        Self {
            file: finding.file_from(directory).unwrap_or_default(),
            resource: finding.detail.resource().map(ToString::to_string).unwrap_or_default(),
            field: without_indexes(finding.detail.field()),
            rule: finding.rule.into(),
            message: finding.detail.message().into(),
        }
    }
}

/// `ports[2].name` becomes `ports[].name`.
fn without_indexes(field: &str) -> String {
    let parts = field.split('[').map(|part| {
        let rest = part.trim_start_matches(|character: char| character.is_ascii_digit());
        if rest.starts_with(']') { rest } else { part }
    });
    parts.collect::<Vec<_>>().join("[")
}

pub struct Baseline {
    directory: PathBuf,
    /// How many more errors each record passes.
    left: BTreeMap<Record, usize>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let file = parse(path).with_context(|| format!("cannot read the baseline {}", path.display()))?;
        let mut left = BTreeMap::new();
        for record in file.findings {
            *left.entry(record).or_default() += 1;
        }
        Ok(Self { directory: directory_of(path)?, left })
    }

    /// Whether it passes this error, which uses up a record.
    pub fn take(&mut self, finding: &Finding) -> bool {
        match self.left.get_mut(&Record::of(finding, &self.directory)) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }

    pub fn unused(&self) -> usize {
        self.left.values().sum()
    }

    pub fn write(path: &Path, errors: &[Finding]) -> Result<()> {
        // The option's value is easily left out, and a manifest's path then takes its place.
        if path.metadata().is_ok_and(|metadata| metadata.len() > 0) && parse(path).is_err() {
            bail!("{} exists and is not a baseline; delete it, or name another file", path.display());
        }
        let directory = directory_of(path)?;
        let mut findings: Vec<_> = errors.iter().map(|error| Record::of(error, &directory)).collect();
        findings.sort();
        let text = serde_json::to_string_pretty(&File { version: VERSION, findings })? + "\n";
        // A link stays a link.
        let real = path.canonicalize().or_else(|_| std::path::absolute(path));
        real.and_then(|real| whole_file::replace(&real, &text))
            .with_context(|| format!("cannot write the baseline {}", path.display()))
    }
}

fn parse(path: &Path) -> Result<File> {
    let bytes = sdk::read_file(path)?;
    let file: File = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?;
    if file.version != VERSION {
        bail!("it has version {}, and this kweave reads version {VERSION}", file.version);
    }
    Ok(file)
}

fn directory_of(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let directory = absolute.parent().unwrap_or(&absolute);
    directory.canonicalize().with_context(|| format!("cannot open the directory of {}", path.display()))
}
