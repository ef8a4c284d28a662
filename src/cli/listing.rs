//! Prints rows as a table, JSON, YAML or names.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::Value as Json;
use yaml::{Document, Value};

use super::terminal::{self, BOLD};

#[derive(Args)]
pub struct Output {
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    pub format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Yaml,
    /// The first column alone
    Name,
}

/// A value as one line. A mapping shows as `key=value,key=value`.
fn cell(value: &Json) -> String {
    let text = match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| format!("{key}={}", cell(value))).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    };
    one_line(&text)
}

/// With its line breaks and other control characters escaped.
pub fn one_line(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}

impl Output {
    pub fn is_table(&self) -> bool {
        matches!(self.format, Format::Table)
    }

    /// Each row has one value for each of `columns`, which are also the keys in JSON and YAML.
    pub fn print(&self, columns: &[&str], rows: Vec<Vec<Json>>) -> Result<()> {
        let objects = |rows: Vec<Vec<Json>>| -> Json {
            rows.into_iter().map(|row| columns.iter().copied().zip(row).collect::<Json>()).collect()
        };
        match self.format {
            Format::Json => print_json(&objects(rows)),
            Format::Yaml => {
                let document = Document::new(&Value::from(objects(rows)))?;
                terminal::print(|out| out.write_all(document.text().as_bytes()))
            }
            Format::Name => terminal::print(|out| {
                rows.iter().filter_map(|row| row.first()).try_for_each(|name| writeln!(out, "{}", cell(name)))
            }),
            Format::Table => {
                let header = columns.iter().map(|column| column.to_uppercase()).collect();
                let rows = rows.iter().map(|row| row.iter().map(cell).collect()).collect();
                terminal::print(|out| write_table(out, "", header, rows))
            }
        }
    }
}

/// Each row has at least as many cells as the header, and no more are shown.
pub fn write_table(
    out: &mut dyn Write,
    indent: &str,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let line = |row: &[String]| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()));
        padded.collect::<String>().trim_end().to_owned()
    };
    writeln!(out, "{indent}{BOLD}{}{BOLD:#}", line(&header))?;
    rows.iter().try_for_each(|row| writeln!(out, "{indent}{}", line(row)))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    terminal::print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}
