//! `kweave index`, `kweave query` and `kweave meta`.

mod meta;
mod query;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::ProgressBar;

pub use self::meta::Meta;
pub use self::query::Query;
use super::run_options::ExecOption;
use super::shipped;
use super::terminal::{self, count};
use super::workspace::{Reading, Workspace};
use branch::Branch;
use directory::{Access, Directory};
use index::{Contents, Fingerprint, Location, Outcome, PackageType, Purpose, overlay};
use sdk::Report;

/// In bytes.
const LARGE_FILE: usize = 16 << 10;

#[derive(Args)]
pub struct Database {
    /// A SQLite file, or postgres://USER@HOST/DATABASE [default: .kweave/index.db]
    #[arg(long, value_name = "URL", env = "KWEAVE_DB", hide_env_values = true)]
    db: Option<String>,
    #[command(flatten)]
    exec: ExecOption,
}

impl Database {
    fn location(&self) -> Result<Location> {
        Location::parse(self.db.as_deref().unwrap_or_default())
    }
}

#[derive(Args)]
pub struct Index {
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Index {
    pub fn run(self) -> Result<()> {
        let location = self.database.location()?;
        let mut fleet = Locked::open(&self.directory, Access::Write, self.database.exec)?.load()?;
        let outcome = fleet.sync(&location, Purpose::Sync)?;
        let counts = PackageType::ALL.map(|of| {
            match fleet.contents.packages.keys().filter(|name| name.package_type == of).count() {
                1 => format!("1 {}", of.name()),
                number => format!("{number} {}", of.directory()),
            }
        });
        terminal::println(format_args!("Indexed {}.", counts.join(", ")))?;
        print_sync(&outcome)
    }
}

/// A fleet's directory, of which no file has been read yet.
struct Locked {
    directory: Directory,
    progress: ProgressBar,
    exec: ExecOption,
    fingerprint: Fingerprint,
}

struct Loaded {
    workspace: Workspace,
    contents: Contents,
    fingerprint: Fingerprint,
}

impl Locked {
    fn open(path: &Path, access: Access, exec: ExecOption) -> Result<Self> {
        let progress = terminal::progress();
        let directory = Directory::open(path, access, progress.clone())?;
        let outside = shipped_commit(&directory)?.map(|commit| format!("{commit} {}", exec.allow_exec));
        Ok(Self {
            fingerprint: Fingerprint::of(directory.root(), outside.as_deref())?,
            directory,
            progress,
            exec,
        })
    }

    fn load(self) -> Result<Loaded> {
        let mut workspace = Workspace::read(
            self.directory,
            self.progress.clone(),
            Reading { enters: &index::is_indexed, ..Reading::WHOLE },
        )?;
        workspace.exec = self.exec;
        self.progress.set_message("indexing");
        let fleet = workspace.fleet()?;
        let root = fleet.fleet.root();
        ensure!(root.is_empty(), "the index belongs to a fleet's own directory; add -C {root}");
        let contents = Contents::of(&fleet, &workspace.resources, &mut workspace.report);
        let contents = workspace.check(contents)?;
        Ok(Loaded { workspace, contents, fingerprint: self.fingerprint })
    }
}

/// The tip of the fleet's shipped branch, if it has one. The states of its deployments depend on that too.
fn shipped_commit(directory: &Directory) -> Result<Option<String>> {
    // Large files lie beside the Fleet, and this spares parsing them.
    let may_be_fleet = |file: &str| {
        let text = std::fs::read(directory.root().join(file)).unwrap_or_default();
        text.len() < LARGE_FILE || String::from_utf8_lossy(&text).contains("Fleet")
    };
    let (_, _, resources) = directory.read(&|_| false, &may_be_fleet, &mut Report::default())?;
    let Some((root, ship)) = shipped::fleets_among(&resources).pop() else { return Ok(None) };
    Ok(Some(Branch::open(directory.root(), &root, &ship)?.tip()?.id))
}

impl Loaded {
    fn sync(&mut self, location: &Location, purpose: Purpose) -> Result<Outcome> {
        let mut index = index::Index::open(self.workspace.directory.root(), location)?;
        let update = index.update(&self.contents, &self.fingerprint, purpose)?;
        if update.overlay != self.contents.overlay {
            let rewritten =
                overlay::rewrite(&mut self.workspace.resources, &self.contents.overlay, &update.overlay);
            self.workspace.check(rewritten)?;
            self.workspace.save()?;
        }
        self.workspace.end_progress();
        let outcome = update.commit()?;
        for name in &outcome.unknown {
            terminal::warning(format_args!(
                "the table metadata has rows for the {name}, which is not in this fleet{}; correct or delete them",
                self.contents.suggestion(name)
            ));
        }
        if let Some(first) = outcome.merged.restored.first() {
            terminal::warning(format_args!(
                "{} was behind the database in {}, such as {} of the {}, and Git shows no such change on \
                 this branch, so the database's values stay; use `kweave meta` to set or unset a key",
                overlay::FILE,
                count(outcome.merged.restored.len(), "key"),
                first.name,
                first.package
            ));
        }
        outcome.git_refusal.iter().for_each(terminal::warning);
        outcome.merged.conflicts.iter().for_each(terminal::warning);
        Ok(outcome)
    }
}

fn print_sync(Outcome { merged, .. }: &Outcome) -> Result<()> {
    let file = overlay::FILE;
    if !merged.to_table.is_empty() {
        terminal::println(format_args!("Took {} from {file}.", count(merged.to_table.len(), "change")))?;
    }
    if merged.to_file > 0 {
        let changes = count(merged.to_file, "change");
        terminal::println(format_args!(
            "Wrote {changes} from the database to {file}. Run `kweave render` next."
        ))?;
    }
    Ok(())
}
