//! What a mirror must hold: the plan that `mirror --plan` prints, and that `copy` carries out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use kweave_images::discovery::Cause;
use kweave_images::{Image, Layout, Mirror, Rewrite, Sparing};

use super::{Building, Options, Paths};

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
    /// Also take the charts and Flux OCIRepositories that are in OCI registries
    #[arg(long)]
    pub charts: bool,
    #[command(flatten)]
    pub building: Building,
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
        let survey = run.survey(&self.building)?;
        let (inventory, rewrite) = (&run.repository.inventory, Sparing(&mirror, &run.exceptions));
        let mut notes = survey.omissions.clone();
        if !self.building.build && !run.may_fetch {
            notes.extend(
                inventory.plan(&rewrite).cautions.into_iter().filter(|note| note.cause == Cause::Guess),
            );
        }
        let uses = survey.uses(inventory).into_iter().filter(|used| !used.is_placeholder);
        let images = uses.map(|used| (used.note(Cause::UnknownTag, String::new()), used.image));
        let charts =
            inventory.oci_charts().into_iter().filter(|_| self.charts).map(|chart| (chart.note, chart.image));
        let mut copies = Copies::default();
        for (mut note, image) in images.chain(charts) {
            let source = mirror.source_of(&image).unwrap_or_else(|| image.clone());
            let why = match rewrite.rewrite(&source) {
                Some(new) if copies.add(&source, new.name.clone()) => continue,
                Some(_) => "its tag is not written here",
                None if mirror.hides_source_of(&image) && !run.exceptions.has(&image) => {
                    note.cause = Cause::UnknownSource;
                    "its name does not say where it came from"
                }
                None => continue,
            };
            note.message = format!("{image} is not in the plan, because {why}");
            notes.push(note);
        }
        refuse_shared_names(copies.0.keys().cloned())?;
        run.warn(&notes);
        run.finish()?;
        Ok(copies.transfers().into_iter().collect())
    }
}

/// Fails if two sources would get one name in the mirror, where one would hide the other.
pub(super) fn refuse_shared_names(
    sources_and_targets: impl IntoIterator<Item = (String, String)>,
) -> Result<()> {
    let mut sources = BTreeMap::new();
    for (source, target) in sources_and_targets {
        if let Some(other) = sources.insert(target.clone(), source.clone()).filter(|other| *other != source) {
            bail!("{other} and {source} would both be {target}; use --layout nested, or --except one");
        }
    }
    Ok(())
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
