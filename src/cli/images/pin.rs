//! `kweave images pin`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use kweave_images::discovery::{Cause, Note};
use kweave_images::{Image, Rewrite, Sparing, Tag};
use kweave_oci::{Access, Registries};

use super::editing::Preview;
use super::lock::Lock;
use super::{Options, Paths, Run};
use crate::cli::registry_options::{self, RegistryOptions};

#[derive(Args)]
pub struct Pin {
    #[command(flatten)]
    paths: Paths,
    /// Edit nothing; write the digests to this file, as an Images config
    #[arg(long, value_name = "FILE", conflicts_with_all = ["prove", "fetch"])]
    lock: Option<PathBuf>,
    /// Also look up the tags that have a digest already
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    options: Options,
}

/// By `host/path:tag`.
pub type Digests = BTreeMap<String, String>;

struct Pins {
    digests: Digests,
    is_update: bool,
}

/// What a registry is asked for an image.
fn tagged(image: &Image) -> Option<String> {
    Some(format!("{}:{}", image.full_name(), image.pulled_tag()?))
}

impl Rewrite for Pins {
    fn rewrite(&self, old: &Image) -> Option<Image> {
        let digest = self.digests.get(&tagged(old)?).filter(|_| old.digest.is_none() || self.is_update)?;
        let new = Image {
            name: old.name.clone(),
            tag: Tag::Is(old.pulled_tag()?.into()),
            digest: Some(digest.clone()),
        };
        (new != *old).then_some(new)
    }

    fn names(&self, _: &Image) -> bool {
        false
    }

    fn is_sweeping(&self) -> bool {
        true
    }

    fn concerns(&self, image: &Image) -> bool {
        image.digest.is_none() && !image.is_built_by_ko()
    }
}

impl Pin {
    pub fn run(self) -> Result<()> {
        let client = self.registry.registries(Access::Pull);
        let setup = self.options.setup(self.paths.paths)?;
        let Some(file) = self.lock else {
            let mut run = self.preview.open(setup)?;
            let digests = look_up(&mut run, &Digests::new(), self.update, &client)?;
            let (pins, exceptions) = (Pins { digests, is_update: self.update }, run.exceptions.clone());
            let rewrite = Sparing(&pins, &exceptions);
            let plan = run.repository.inventory.plan(&rewrite);
            return self.preview.apply(run, plan, &rewrite);
        };
        let lock = Lock::read(file)?;
        let mut run = setup.read()?;
        let known = if self.update { Digests::new() } else { lock.digests.clone() };
        let pins = Pins { digests: look_up(&mut run, &known, self.update, &client)?, is_update: self.update };
        let notes = run.repository.inventory.plan(&Sparing(&pins, &run.exceptions)).notes;
        run.warn(&notes);
        run.finish()?;
        // The lock file may be in the directory that is still locked for reading.
        drop(run);
        lock.write(&pins.digests, self.update, notes.len(), &self.preview)
    }
}

/// The digest of each tag that needs one. Only those that are not `known` are asked for.
fn look_up(run: &mut Run, known: &Digests, is_update: bool, client: &Registries) -> Result<Digests> {
    let inventory = &run.repository.inventory;
    let (mut digests, mut wanted) = (Digests::new(), BTreeMap::new());
    for used in
        inventory.uses().into_iter().filter(|used| !used.is_placeholder && !run.exceptions.has(&used.image))
    {
        let Some(reference) = tagged(&used.image) else { continue };
        if let Some(digest) = known.get(&reference) {
            digests.insert(reference, digest.clone());
        } else if used.image.digest.is_none() || is_update {
            wanted.entry(reference).or_insert(used);
        }
    }
    let references: Vec<_> = wanted.keys().cloned().collect();
    let (progress, style_for_files) = (&run.progress, run.progress.style());
    progress.set_style(registry_options::style("asking registries", "{pos}/{len} tags")?);
    progress.set_position(0);
    progress.set_length(references.len() as u64);
    let answers = client.digests(&references, &|| progress.inc(1));
    progress.set_style(style_for_files);

    let mut failures: Vec<Note> = Vec::new();
    for ((reference, used), answer) in wanted.into_iter().zip(answers) {
        match answer {
            Ok(digest) => _ = digests.insert(reference, digest.to_string()),
            Err(error) => {
                failures.push(used.note(Cause::Refused, format!("cannot look up {reference}: {error}")))
            }
        }
    }
    if failures.is_empty() {
        return Ok(digests);
    }
    _ = run.refuse(&failures);
    bail!("{} of {} look-ups failed, so nothing was written", failures.len(), references.len())
}
