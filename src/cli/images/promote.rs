//! `kweave images promote`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use kweave_images::{Promotion, Sparing};

use super::Options;
use super::diff::{all_images, read_side};
use super::editing::Preview;

#[derive(Args)]
pub struct Promote {
    /// The environment to follow: a directory, a values file, or the file of a release or an Application
    source: PathBuf,
    /// The environment to change
    target: PathBuf,
    /// Only these images [default: all that both build]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    preview: Preview,
    #[command(flatten)]
    options: Options,
}

impl Promote {
    pub fn run(self) -> Result<()> {
        if let (Ok(source), Ok(target)) = (self.source.canonicalize(), self.target.canonicalize()) {
            ensure!(!source.starts_with(&target), "the target holds the source, which would change with it");
        }
        let source = read_side(&self.options, self.source)?;
        let mut run = self.preview.open(self.options.setup(vec![self.target])?)?;
        let promotion =
            Promotion::new(&source, &all_images(&run), &self.names).map_err(|why| anyhow!(why))?;
        run.warn(&run.repository.inventory.unseen());
        let exceptions = run.exceptions.clone();
        let rewrite = Sparing(&promotion, &exceptions);
        let plan = run.repository.inventory.plan(&rewrite);
        self.preview.apply(run, plan, &rewrite)
    }
}
