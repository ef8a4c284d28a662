//! What a mirror must hold: the plan that `mirror --plan` prints, and that `copy` carries out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use kweave_images::{Image, Layout, Mirror, Rewrite, Sparing};
use sdk::Severity;

use super::{Options, Paths};

/// The options that say which images go to a mirror, and under which names.
#[derive(Args)]
pub(super) struct Mirroring {
    #[command(flatten)]
    pub paths: Paths,
    /// The mirror: a host, and perhaps a path. nginx:1 becomes REGISTRY/docker.io/library/nginx:1
    #[arg(long, value_name = "REGISTRY")]
    pub to: String,
    /// Take only the images of this registry
    #[arg(long, value_name = "HOST")]
    from: Vec<String>,
    /// How images are named in the mirror
    #[arg(long, value_enum, default_value_t = Names::Nested)]
    layout: Names,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Names {
    /// Under their old host and path
    Nested,
    /// By the last segment of their name alone: nginx:1 becomes REGISTRY/nginx:1
    Flat,
}

/// One image or chart to copy. Each side is `host/path:tag` or `host/path@digest`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Transfer {
    pub source: String,
    pub target: String,
}

impl Mirroring {
    pub fn mirror(&self) -> Result<Mirror> {
        let layout = match self.layout {
            Names::Nested => Layout::Nested,
            Names::Flat => Layout::Flat,
        };
        Mirror::new(&self.to, &self.from, layout).map_err(|message| anyhow!(message))
    }

    /// All that must be in the mirror, sorted. It prints the warnings, which name what the plan lacks.
    pub fn plan(self) -> Result<Vec<Transfer>> {
        let mirror = self.mirror()?;
        let mut run = self.options.setup(self.paths.paths)?.read()?;
        let rewrite = Sparing(&mirror, &run.exceptions);
        let inventory = &run.repository.inventory;
        let mut notes = inventory.omissions();
        notes.extend(inventory.plan(&rewrite).cautions);
        let mut copies = Copies::default();
        for used in inventory.uses().iter().filter(|used| !used.is_placeholder) {
            let source = mirror.source_of(&used.image).unwrap_or_else(|| used.image.clone());
            if let Some(new) = rewrite.rewrite(&source)
                && !copies.add(&source, new.name)
            {
                let message =
                    format!("{} is not in the plan, because its tag is not written here", used.image);
                notes.push(inventory.note_on(used, message));
            }
        }
        run.tell(&notes, Severity::Warning);
        run.finish()?;
        Ok(copies.transfers().into_iter().collect())
    }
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
    fn transfers(&self) -> BTreeSet<Transfer> {
        let mut transfers = BTreeSet::new();
        for ((source, target), versions) in &self.0 {
            let mut taken_tags = BTreeSet::new();
            for (tag, digest) in versions {
                let (source, target) = match (tag.as_ref().filter(|tag| taken_tags.insert(*tag)), digest) {
                    (Some(tag), None) => (format!("{source}:{tag}"), format!("{target}:{tag}")),
                    (Some(tag), Some(digest)) => (format!("{source}@{digest}"), format!("{target}:{tag}")),
                    (None, Some(digest)) => (format!("{source}@{digest}"), format!("{target}@{digest}")),
                    (None, None) => continue,
                };
                transfers.insert(Transfer { source, target });
            }
        }
        transfers
    }
}
