//! `kweave images set`.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use kweave_images::{ImageRule, Rules};

use super::Options;
use super::editing::Preview;

#[derive(Args)]
#[command(override_usage = "kweave images set [OPTIONS] <NAME=NEW>... [PATH]...")]
pub struct Set {
    /// Rules, where NEW is a reference, :TAG or @DIGEST; then directories and files, or - [default: .]
    #[arg(value_name = "NAME=NEW | PATH")]
    words: Vec<String>,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    options: Options,
}

impl Set {
    pub fn run(self) -> Result<()> {
        let (mut given, mut paths) = (Vec::new(), Vec::new());
        for word in &self.words {
            let Some((name, new)) = word.split_once('=').filter(|_| !Path::new(word).exists()) else {
                paths.push(PathBuf::from(word));
                continue;
            };
            if let Some(advice) = ImageRule::mistaken_version(name, new) {
                bail!(advice);
            }
            given.push(ImageRule::from_pair(name, new).map_err(|message| anyhow!(message))?);
        }
        let mut setup = self.options.setup(paths)?;
        let mut images = std::mem::take(&mut setup.spec.images);
        images.append(&mut given);
        if images.is_empty() && setup.spec.registries.is_empty() {
            bail!("there is no rule; write NAME=NEW, as in shop/web=:2.0");
        }
        let rules = Rules::checked(images, &setup.spec.registries, setup.spec.keep_digests, &setup.config)?;
        self.preview.apply_rules(setup, &rules)
    }
}
