//! `kweave meta`.

use anyhow::{Result, anyhow, ensure};
use clap::{Args, Subcommand};
use sdk::path;

use super::{Database, Locked, print_sync};
use crate::cli::terminal::{self, count};
use directory::Access;
use index::{Edits, PackageName, PackageType, Purpose};

#[derive(Subcommand)]
pub enum Meta {
    /// Set keys out of band, over the package's own
    Set {
        #[command(flatten)]
        target: Target,
        #[arg(value_name = "KEY=VALUE", required = true)]
        pairs: Vec<String>,
    },
    /// Remove keys that were set out of band
    Unset {
        #[command(flatten)]
        target: Target,
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<String>,
    },
}

#[derive(Args)]
pub struct Target {
    /// template, site, topology or deployment
    #[arg(value_name = "TYPE", value_parser = PackageType::parse)]
    package_type: PackageType,
    id: String,
    #[command(flatten)]
    database: Database,
}

impl Meta {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Set { target, pairs } => {
                let (package, mut edits) = (target.package(), Edits::new());
                for pair in &pairs {
                    let split = pair.split_once('=').filter(|(key, _)| !key.is_empty());
                    let (key, value) =
                        split.ok_or_else(|| anyhow!("{pair:?} is not KEY=VALUE, as in Site.tier=edge"))?;
                    let earlier = edits.insert(package.key(key), Some(value.into())).flatten();
                    if earlier.is_some_and(|earlier| earlier != value) {
                        return Err(anyhow!("{key} is given twice, with different values; keep one"));
                    }
                }
                target.apply(&edits)
            }
            Self::Unset { target, keys } => {
                target.apply(&keys.iter().map(|key| (target.package().key(key), None)).collect())
            }
        }
    }
}

impl Target {
    fn package(&self) -> PackageName {
        PackageName { package_type: self.package_type, id: path::clean(&nephio::path_of_id(&self.id)) }
    }

    fn apply(&self, typed: &Edits) -> Result<()> {
        let (package, location) = (self.package(), self.database.location()?);
        let mut fleet = Locked::open(".".as_ref(), Access::Write, self.database.exec)?.load()?;
        let edits: &Edits =
            &typed.iter().map(|(key, value)| (fleet.contents.key_in_full(key), value.clone())).collect();
        // A package that is gone can still have values to be rid of.
        ensure!(
            fleet.contents.packages.contains_key(&package)
                || edits.keys().all(|key| fleet.contents.overlay.contains_key(key)),
            "there is no {} {:?}{}; `kweave query {}` lists them",
            self.package_type.name(),
            self.id,
            fleet.contents.suggestion(&package),
            self.package_type.directory()
        );
        let outcome = fleet.sync(&location, Purpose::Edit(edits))?;
        print_sync(&outcome)?;

        for key in edits.keys().filter(|key| edits[key].is_none() && !outcome.edited.contains(key)) {
            terminal::warning(match fleet.contents.gathered.contains_key(key) {
                true => {
                    format!("{} comes from the files in {}/; remove it there", key.name, package.directory())
                }
                false => format!("the {package} has no out-of-band key {:?}", key.name),
            });
        }
        match outcome.edited.len() {
            0 => terminal::println(format_args!("The {package} is unchanged.")),
            keys => terminal::println(format_args!(
                "Changed {} of the {package}. Run `kweave render` next.",
                count(keys, "key")
            )),
        }
    }
}
