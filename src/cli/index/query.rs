//! `kweave query`.

use anyhow::{Result, ensure};
use clap::Args;
use foldhash::HashSet;
use sdk::select::Selector;

use super::{Database, Locked};
use crate::cli::listing::Output;
use crate::cli::terminal;
use directory::Access;
use index::{Answer, Index, PackageType, Question, Search};

#[derive(Args)]
pub struct Query {
    /// templates, sites, topologies or deployments
    #[arg(value_name = "TYPE", value_parser = PackageType::parse, required_unless_present = "sql")]
    package_type: Option<PackageType>,
    /// A selector over metadata, such as 'Site.region in (a, b), !Site.retired'
    #[arg(value_name = "EXPR", value_parser = Selector::parse)]
    selector: Option<Selector>,
    /// Only deployments whose site matches this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    site: Option<Selector>,
    /// Only deployments whose template matches this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    template: Option<Selector>,
    /// Run one read-only query over packages, metadata and effective_metadata
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["package_type", "site", "template"])]
    sql: Option<String>,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    output: Output,
}

impl Query {
    pub fn run(self) -> Result<()> {
        let Self { package_type, selector, site, template, sql, database, output } = self;
        let question = match package_type {
            Some(package_type) => {
                ensure!(
                    package_type == PackageType::Deployment || (site.is_none() && template.is_none()),
                    "only deployments have a site and a template; query those, or leave out --site and --template"
                );
                Question::Search(Search {
                    package_type,
                    selector: selector.unwrap_or_default(),
                    site,
                    template,
                })
            }
            None => Question::Sql(sql.unwrap_or_default()),
        };
        let Answer { columns, rows, unknown_keys } = ask(&question, &database)?;
        unknown_keys.iter().for_each(terminal::warning);
        output.print(&distinct(columns).iter().map(String::as_str).collect::<Vec<_>>(), rows)
    }
}

fn ask(question: &Question, database: &Database) -> Result<Answer> {
    let location = &database.location()?;
    let locked = Locked::open(".".as_ref(), Access::Read, database.exec)?;
    let root = locked.directory.root().to_owned();
    // A directory gets its `.kweave` only once it has proved to be a fleet.
    let mut index = Index::is_known_in(&root).then(|| Index::open(&root, location)).transpose()?;
    if let Some(index) = &mut index
        && let Some(answer) = index.answer_if_current(question, &locked.fingerprint)?
    {
        return Ok(answer);
    }
    let fleet = locked.load()?;
    index.map_or_else(|| Index::open(&root, location), Ok)?.answer(
        question,
        &fleet.contents,
        &fleet.fingerprint,
    )
}

/// A join can give two columns one name, which JSON cannot hold. The second `id` becomes `id_2`.
fn distinct(mut columns: Vec<String>) -> Vec<String> {
    let mut taken = HashSet::default();
    for column in &mut columns {
        let (name, mut number) = (column.clone(), 1);
        while !taken.insert(column.clone()) {
            number += 1;
            *column = format!("{name}_{number}");
        }
    }
    columns
}
