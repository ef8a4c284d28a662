//! `kweave init`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use sdk::path;
use yaml::{Change, Stream};

use super::terminal;
use directory::{Access, Directory, FileChange};

const FLEET: &str = include_str!("starter/fleet.yaml");
const ATTRIBUTES_FILE: &str = ".gitattributes";
const ATTRIBUTES: &str = include_str!("starter/gitattributes");
const PACKAGES: [(&str, &str); 3] = [
    ("sites/lab/metadata.yaml", include_str!("starter/site.yaml")),
    ("templates/hello/v1/workload.yaml", include_str!("starter/template.yaml")),
    ("topologies/hello/placement.yaml", include_str!("starter/topology.yaml")),
];

#[derive(Args)]
pub struct Init {
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<()> {
        let shown = self.directory.to_string_lossy();
        std::fs::create_dir_all(&self.directory).with_context(|| format!("cannot create {shown}"))?;
        let directory = Directory::open(&self.directory, Access::Write, indicatif::ProgressBar::hidden())?;

        // Fleets that share an index are told apart by name, so each takes its directory's.
        let name = directory.root().file_name().map_or("fleet".into(), |name| name.to_string_lossy());
        let starter = Stream::parse(FLEET.into()).map_err(|mut errors| errors.remove(0))?.documents.remove(0);
        let fleet = starter.apply(&Change::set(&*name).at(&["metadata", "name"]))?;

        let mut changes = Vec::from_iter(attributes_change(&directory)?);
        for (file, content) in [("fleet.yaml", fleet.text())].into_iter().chain(PACKAGES) {
            let mut places = std::iter::once(file).chain(path::ancestors(file));
            if let Some(link) = places.find(|place| directory.root().join(place).is_symlink()) {
                bail!("{link} is a link, and links are not followed; run `kweave init` in another directory");
            }
            if directory.root().join(file).exists() {
                bail!("{file} exists already; run `kweave init` in another directory");
            }
            changes.push(FileChange { path: file.into(), old: None, new: Some(content.into()) });
        }
        directory.write(&changes)?;
        let shown = shlex::try_quote(&shown)?;
        let is_in_git = git::Git::at(directory.root()).is_repository().unwrap_or(false);
        terminal::print(|out| {
            changes.iter().try_for_each(|change| writeln!(out, "  {}", change.path))?;
            writeln!(
                out,
                "Wrote a fleet with one template and one site. Run `kweave render --diff {shown}` to see what it deploys."
            )?;
            if is_in_git {
                writeln!(
                    out,
                    "A team should run `kweave ship --init` in it, so that nobody has to merge generated files."
                )?;
            }
            Ok(())
        })
    }
}

/// A file that is there already keeps its rules, and they come last so that they win.
fn attributes_change(directory: &Directory) -> Result<Option<FileChange>> {
    let file = directory.root().join(ATTRIBUTES_FILE);
    if file.is_symlink() {
        terminal::warning(format_args!("{ATTRIBUTES_FILE} is a link, so it is left as it is"));
        return Ok(None);
    }
    let old = file.exists().then(|| sdk::read_file(&file)).transpose();
    let old = old.with_context(|| format!("cannot read {ATTRIBUTES_FILE}"))?;
    let mut new = ATTRIBUTES.as_bytes().to_vec();
    if let Some(old) = &old {
        if old.starts_with(&new) {
            return Ok(None);
        }
        new.push(b'\n');
        new.extend(old.strip_prefix("\u{feff}".as_bytes()).unwrap_or(old));
    }
    Ok(Some(FileChange { path: ATTRIBUTES_FILE.into(), old, new: Some(new) }))
}
