//! `kweave site`.

mod add;
mod csv;
mod forget;
mod freeze;
mod remove;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Site {
    /// Write a site, or many from a CSV file
    Add(add::Add),
    /// Remove sites, and say what the next render will remove
    Rm(remove::Remove),
    /// Keep sites' output as it is, whatever is approved or removed
    Freeze(freeze::Freeze),
    /// Let frozen sites follow their deployments again
    Thaw(freeze::Thaw),
}

impl Site {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Add(command) => command.run(),
            Self::Rm(command) => command.run(),
            Self::Freeze(command) => command.run(),
            Self::Thaw(command) => command.run(),
        }
    }
}
