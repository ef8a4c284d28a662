//! `kweave images diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use git::Git;
use kweave_images::discovery::{BuiltImage, Follower};
use kweave_images::{Contrast, contrasts};
use sdk::path;
use serde_json::Value as Json;

use super::{Options, Run};
use crate::cli::listing::Output;
use crate::cli::revision::commit_of;
use crate::cli::terminal;

#[derive(Args)]
#[command(
    override_usage = "kweave images diff [OPTIONS] <A> <B>\n       kweave images diff [OPTIONS] --since <REV> [PATH]..."
)]
pub struct Diff {
    /// Two environments; or, with --since, directories and files [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare each environment with itself at this Git revision
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: Options,
}

/// By an environment's path from the repository's top, and its name.
type ByEnvironment = BTreeMap<(String, String), Vec<BuiltImage>>;

/// A file that no environment builds counts as one.
fn by_environment(run: &Run) -> ByEnvironment {
    let (repository, inventory) = (&run.repository, &run.repository.inventory);
    let (mut follower, mut all) = (Follower::new(inventory), ByEnvironment::new());
    for environment in inventory.reached_environments() {
        let (path, name) = repository.identity(environment);
        all.entry((path.into(), name.into())).or_default().extend(follower.images(environment));
    }
    for (source, image) in inventory.loose_images() {
        all.entry((inventory.sources()[source].file.clone(), String::new())).or_default().push(image);
    }
    all.values_mut().for_each(|images| images.retain(|built| !run.exceptions.has(&built.image)));
    all
}

pub(super) fn all_images(run: &Run) -> Vec<BuiltImage> {
    by_environment(run).into_values().flatten().collect()
}

/// The images that a path builds. It prints what could not be read.
pub(super) fn read_side(options: &Options, path: PathBuf) -> Result<Vec<BuiltImage>> {
    let mut run = options.clone().setup(vec![path])?.read()?;
    run.warn(&run.repository.inventory.unseen());
    run.finish()?;
    Ok(all_images(&run))
}

fn cells((first, second): Contrast) -> [Json; 3] {
    let name = first.as_ref().or(second.as_ref()).map(|image| image.name.clone());
    [name.into(), first.map(|image| image.to_string()).into(), second.map(|image| image.to_string()).into()]
}

impl Diff {
    pub fn run(self) -> Result<()> {
        ensure!(
            !self.options.fetch,
            "diff compares what the files say; `list --fetch` shows a remote chart's images"
        );
        let (columns, rows): (&[&str], Vec<_>) = match (&self.since, &self.paths[..]) {
            (Some(revision), _) => (&["environment", "image", "before", "now"], self.rows_since(revision)?),
            (None, [first, second]) => {
                let (first, second) =
                    (read_side(&self.options, first.clone())?, read_side(&self.options, second.clone())?);
                (
                    &["image", "a", "b"],
                    contrasts(&first, &second).into_iter().map(|pair| cells(pair).into()).collect(),
                )
            }
            (None, _) => bail!("name two environments, or a revision with --since"),
        };
        if rows.is_empty() && self.output.is_table() {
            return terminal::println("No image differs.");
        }
        self.output.print(columns, rows)
    }

    fn rows_since(&self, revision: &str) -> Result<Vec<Vec<Json>>> {
        let mut run = self.options.clone().setup(self.paths.clone())?.read()?;
        run.warn(&run.repository.inventory.unseen());
        run.finish()?;
        let top = run.repository.top().context("--since needs files, and not standard input")?;
        let (now, before) = (by_environment(&run), self.read_earlier(revision, top)?);
        let mut rows = Vec::new();
        for key @ (path, name) in BTreeSet::from_iter(before.keys().chain(now.keys())) {
            let images = |all: &ByEnvironment| all.get(key).cloned().unwrap_or_default();
            let shown =
                Some(run.repository.shown(path)).filter(|shown| !shown.is_empty()).unwrap_or(".".into());
            let label = Json::from(if name.is_empty() { shown } else { format!("{shown} ({name})") });
            let row = |pair| [label.clone()].into_iter().chain(cells(pair)).collect();
            rows.extend(contrasts(&images(&before), &images(&now)).into_iter().map(row));
        }
        Ok(rows)
    }

    /// Reads the same paths in a scratch copy of the revision.
    fn read_earlier(&self, revision: &str, top: &Path) -> Result<ByEnvironment> {
        let (git, copy) = (Git::at(top), tempfile::tempdir()?);
        let may_hold_images = |file: &str| {
            let ending =
                path::file_name(file).rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
            let endings = ["yaml", "yml", "json", "env", "properties", "tpl", "tgz", "krmignore"];
            ending.is_none_or(|ending| endings.contains(&&*ending))
        };
        let files = git.files(&commit_of(revision, &git)?, &[], &may_hold_images);
        for (file, bytes) in files.with_context(|| format!("Git cannot read the files of {revision}"))? {
            let real = copy
                .path()
                .join(path::resolve("", &file).with_context(|| format!("{file} leaves the repository"))?);
            std::fs::create_dir_all(real.parent().unwrap_or(&real))?;
            std::fs::write(real, bytes)?;
        }
        // That makes the copy's top the repository's.
        Git::at(copy.path()).run(&["init", "--quiet"])?;
        let given = if self.paths.is_empty() { vec![".".into()] } else { self.paths.clone() };
        let in_copy =
            |path: &PathBuf| Some(copy.path().join(path.canonicalize().ok()?.strip_prefix(top).ok()?));
        let paths: Vec<_> = given.iter().filter_map(in_copy).filter(|path| path.exists()).collect();
        if paths.is_empty() {
            return Ok(ByEnvironment::new());
        }
        let mut run = self.options.clone().setup(paths)?.read()?;
        let prefix = format!("{}/", copy.path().canonicalize()?.display());
        for finding in std::mem::take(&mut run.report).problems() {
            terminal::warning(finding.to_string().replace(&prefix, &format!("{revision}:")));
        }
        Ok(by_environment(&run))
    }
}
