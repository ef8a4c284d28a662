//! `kweave images check --exists`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use kweave_images::Image;
use kweave_oci::Access;

use crate::cli::registry_options::{self, RegistryOptions};

#[derive(Args)]
pub(super) struct Existence {
    /// Refuse an image that its registry does not have
    #[arg(long)]
    pub exists: bool,
    #[command(flatten)]
    registry: RegistryOptions,
}

impl Existence {
    /// For each of `images`, why it cannot be pulled, if that is so. Nothing is asked without `--exists`.
    pub fn faults(&self, images: &[&Image]) -> Result<Vec<Option<String>>> {
        if !self.exists {
            return Ok(vec![None; images.len()]);
        }
        let mut references: Vec<_> = images.iter().filter_map(|image| pulled(image)).collect();
        references.sort_unstable();
        references.dedup();
        let bar = registry_options::progress("asking registries", "{pos}/{len} images", references.len())?;
        let answers = self.registry.registries(Access::Pull).digests(&references, &|| bar.inc(1));
        let answers: BTreeMap<_, _> = references.iter().zip(answers).collect();
        let fault = |image: &&Image| match pulled(image) {
            Some(reference) => {
                answers[&reference].as_ref().err().map(|error| format!("{image} cannot be pulled: {error}"))
            }
            None => {
                Some(format!("{image} cannot be looked up, because its tag is not written here; try --build"))
            }
        };
        Ok(images.iter().map(fault).collect())
    }
}

/// What a node asks a registry for.
fn pulled(image: &Image) -> Option<String> {
    match &image.digest {
        Some(digest) => Some(format!("{}@{digest}", image.full_name())),
        None => Some(format!("{}:{}", image.full_name(), image.pulled_tag()?)),
    }
}
