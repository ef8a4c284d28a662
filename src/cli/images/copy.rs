//! `kweave images copy`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use kweave_images::{Exceptions, Image, Rewrite, Sparing};
use kweave_oci::{Access, Copied, Layout, Progress, Reference, Store, Transfer};

use super::copies::{Mirroring, refuse_shared_names};
use crate::cli::registry_options::{self, RegistryOptions};
use crate::cli::terminal::{self, count};

/// A layout keeps images under their own names, so it is planned for a mirror that no repository can name.
const NO_MIRROR: &str = "layout.invalid";

#[derive(Args)]
#[command(mut_arg("to", |to| to.help("The mirror, as for `images mirror`; or oci:DIR, for an OCI layout to carry")))]
pub struct Copy {
    #[command(flatten)]
    mirroring: Mirroring,
    /// Take the images from this OCI layout; without a PATH, all that it holds
    #[arg(long, value_name = "DIR")]
    from_layout: Option<PathBuf>,
    /// With --to oci:DIR: the mirror that the repository names already, so that the images come from their sources
    #[arg(long = "for", value_name = "REGISTRY")]
    mirror: Option<String>,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Copy {
    pub fn run(mut self) -> Result<()> {
        let to = self.mirroring.to.clone();
        ensure!(
            !to.starts_with("oci://"),
            "--to takes a registry without oci://, or oci:DIR for a directory"
        );
        let directory = to.strip_prefix("oci:").map(Path::new);
        match (directory, self.mirror) {
            (Some(_), mirror) => self.mirroring.to = mirror.unwrap_or_else(|| NO_MIRROR.into()),
            (None, Some(_)) => bail!("--for goes with --to oci:DIR"),
            (None, None) => {}
        }
        let source_layout = self.from_layout.as_deref().map(Layout::open).transpose()?;
        let mut transfers = match source_layout.as_ref().filter(|_| self.mirroring.paths.paths.is_empty()) {
            Some(layout) => all_of(layout, &self.mirroring)?,
            None => planned(self.mirroring)?,
        };
        ensure!(
            !transfers.is_empty(),
            "there is no image to copy; `kweave images list` shows what kweave finds"
        );

        let (sources, targets) =
            (self.registry.registries(Access::Pull), self.registry.registries(Access::Push));
        let source: &dyn Store = source_layout.as_ref().map_or(&sources, |layout| layout);
        let outcomes = if let Some(directory) = directory {
            transfers.iter_mut().for_each(|transfer| transfer.to = transfer.from.clone());
            let layout = Layout::open_for_writing(directory)?;
            let outcomes = copy(&transfers, source, &layout)?;
            layout.close().map(|()| outcomes)?
        } else {
            copy(&transfers, source, &targets)?
        };
        conclude(&transfers, &outcomes)
    }
}

fn planned(mirroring: Mirroring) -> Result<Vec<Transfer>> {
    let plan = mirroring.plan()?;
    plan.iter().map(|line| Ok(Transfer::between(line.source.parse()?, line.target.parse()?))).collect()
}

fn all_of(layout: &Layout, mirroring: &Mirroring) -> Result<Vec<Transfer>> {
    let mirror = mirroring.mirror()?;
    let exceptions =
        Exceptions::new(&mirroring.options.except).map_err(|message| anyhow!("--except {message}"))?;
    let (mut transfers, mut names) = (Vec::new(), Vec::new());
    for from in layout.images()? {
        let image =
            Image::parse(&from.to_string()).with_context(|| format!("{from} cannot name an image"))?;
        let Some(copy) = Sparing(&mirror, &exceptions).rewrite(&image) else { continue };
        names.push((image.full_name(), copy.full_name()));
        let to: Reference = copy.full_name().parse()?;
        transfers.push(Transfer::between(from, to));
    }
    refuse_shared_names(names)?;
    Ok(transfers)
}

fn copy(
    transfers: &[Transfer],
    source: &dyn Store,
    target: &dyn Store,
) -> Result<Vec<Result<Copied, kweave_oci::Error>>> {
    let bar = registry_options::progress("comparing", "{pos}/{len} images", transfers.len())?;
    let style_for_bytes = registry_options::style("copying", "{bytes}/{total_bytes}, {eta} left")?;
    Ok(kweave_oci::copy(transfers, source, target, &|progress| match progress {
        Progress::Examined => bar.inc(1),
        Progress::ToCopy(bytes) => {
            bar.reset();
            bar.set_length(bytes);
            bar.set_style(style_for_bytes.clone());
        }
        Progress::Bytes(bytes) => bar.inc(bytes),
    }))
}

fn conclude(transfers: &[Transfer], outcomes: &[Result<Copied, kweave_oci::Error>]) -> Result<()> {
    let (mut copied, mut failures) = (Vec::new(), Vec::new());
    for (transfer, outcome) in transfers.iter().zip(outcomes) {
        match outcome {
            Ok(Copied::Now) => copied.push(&transfer.to),
            Ok(Copied::Earlier) => {}
            Err(error) => failures.push((transfer.from.to_string(), error.to_string())),
        }
    }
    terminal::print(|out| {
        copied.iter().try_for_each(|reference| writeln!(out, "  {reference}"))?;
        let earlier = transfers.len() - copied.len() - failures.len();
        writeln!(out, "{} copied, {earlier} already there.", count(copied.len(), "image"))
    })?;
    registry_options::tell_failures("copy", &failures);
    ensure!(
        failures.is_empty(),
        "{} failed; the next copy goes on where this one stopped",
        count(failures.len(), "image")
    );
    Ok(())
}
