//! `kweave images mirror`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use clap::Args;
use kweave_images::discovery::Note;
use kweave_images::{Image, RegistryMove, Rewrite, Rules};
use sdk::{Config, Severity};

use super::editing::Preview;
use super::{Options, Paths, Setup};
use crate::cli::terminal;

#[derive(Args)]
pub struct Mirror {
    #[command(flatten)]
    paths: Paths,
    /// The mirror: a host, and perhaps a path. nginx:1 becomes REGISTRY/docker.io/library/nginx:1
    #[arg(long, value_name = "REGISTRY")]
    to: String,
    /// Move only the images of this registry
    #[arg(long, value_name = "HOST")]
    from: Vec<String>,
    /// Write nothing; print a `source target` line for each image to copy
    #[arg(long, conflicts_with_all = ["diff", "check"])]
    plan: bool,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    options: Options,
}

impl Mirror {
    pub fn run(self) -> Result<()> {
        let moves = RegistryMove::to_mirror(&self.to, &self.from).map_err(|message| anyhow!(message))?;
        let rules = Rules::checked(Vec::new(), &moves, false, &Config::default())?;
        let setup = self.options.setup(self.paths.paths)?;
        if self.plan { print_plan(setup, &rules) } else { self.preview.apply_rules(setup, &rules) }
    }
}

fn print_plan(setup: Setup, rules: &Rules) -> Result<()> {
    let mut run = setup.read()?;
    let inventory = &run.repository.inventory;
    let mut notes: Vec<Note> = inventory.omissions();
    notes.extend(inventory.plan(rules).cautions);
    let mut copies = Copies::default();
    for used in inventory.uses().iter().filter(|used| !used.is_placeholder) {
        if let Some(new) = rules.rewrite(&used.image)
            && !copies.add(&used.image, new.name)
        {
            notes.push(inventory.note_on(
                used,
                format!("{} is not in the plan, because its tag is not written here", used.image),
            ));
        }
    }
    run.tell(&notes, Severity::Warning);
    run.finish()?;
    terminal::print(|out| copies.lines().iter().try_for_each(|line| writeln!(out, "{line}")))
}

/// For each source and target name, the tags and digests that are wanted.
#[derive(Default)]
struct Copies(BTreeMap<(String, String), BTreeSet<Version>>);

/// A tag, a digest or both.
type Version = (Option<String>, Option<String>);

impl Copies {
    /// Says whether enough is known of the image to copy it.
    fn add(&mut self, image: &Image, target: String) -> bool {
        let version = (image.pulled_tag().map(Into::into), image.digest.clone());
        let is_known = version != (None, None);
        self.0.entry((image.full_name(), target)).or_default().extend(is_known.then_some(version));
        is_known
    }

    /// skopeo refuses a tag together with a digest. So the source has the digest, and the target gets
    /// the tag, unless that is taken.
    fn lines(&self) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();
        for ((source, target), versions) in &self.0 {
            let mut taken_tags = BTreeSet::new();
            for (tag, digest) in versions {
                match (tag.as_ref().filter(|tag| taken_tags.insert(*tag)), digest) {
                    (Some(tag), None) => lines.insert(format!("{source}:{tag} {target}:{tag}")),
                    (Some(tag), Some(digest)) => lines.insert(format!("{source}@{digest} {target}:{tag}")),
                    (None, Some(digest)) => lines.insert(format!("{source}@{digest} {target}@{digest}")),
                    (None, None) => false,
                };
            }
        }
        lines
    }
}
