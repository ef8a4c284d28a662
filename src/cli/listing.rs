//! Prints rows as a table, JSON, YAML or names.

use anyhow::Result;
use clap::{Args, ValueEnum};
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
            Format::Json => terminal::println(format_args!("{:#}", objects(rows))),
            Format::Yaml => {
                let document = Document::new(&Value::from(objects(rows)))?;
                terminal::print(|out| out.write_all(document.text().as_bytes()))
            }
            Format::Name => terminal::print(|out| {
                rows.iter().filter_map(|row| row.first()).try_for_each(|name| writeln!(out, "{}", cell(name)))
            }),
            Format::Table => {
                let header: Vec<_> = columns.iter().map(|column| column.to_uppercase()).collect();
                let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(cell).collect()).collect();
                let width = |column: usize| {
                    rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0)
                };
                let widths: Vec<_> = (0..columns.len()).map(width).collect();
                let line = |row: &[String]| {
                    let padded = row
                        .iter()
                        .zip(&widths)
                        .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()));
                    padded.collect::<String>().trim_end().to_owned()
                };
                terminal::print(|out| {
                    writeln!(out, "{BOLD}{}{BOLD:#}", line(&header))?;
                    rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))
                })
            }
        }
    }
}
