//! `kweave-starlark`: runs a Starlark script on the resources.
//!
//! One step of a script, such as `"x" * 2000000000`, can take any amount of time and memory, and
//! the interpreter cannot stop inside it. So the program starts itself a second time, and that
//! process runs the script under limits that the system enforces (`worker`). It gets copies of
//! the resources and sends back data, which this process then applies to their text (`apply`).

#![allow(unexpected_cfgs, reason = "`starlark_module` names a system that the compiler does not know")]

mod apply;
mod config;
mod data;
mod dialect;
mod interpreter;
mod limits;
mod modules;
mod worker;
mod writer;

use std::io::{self, Write};
use std::process::ExitCode;

use sdk::{About, Config, Configure, Context, Finding, Function, Report, Resources, Result, about};
use yaml::Document;

use crate::config::Script;
use crate::worker::Job;

/// The whole program. [`Starlark`] works in no other, because it starts the program that it is in.
pub fn main() -> ExitCode {
    if worker::is_this_process() { worker::main() } else { sdk::main::<Starlark>() }
}

pub struct Starlark {
    script: Script,
    config: Config,
}

impl Configure for Starlark {
    fn configure(config: &Config, report: &mut Report) -> Result<Self> {
        Ok(Self { script: Script::of(config, report)?, config: config.clone() })
    }

    fn schema() -> serde_json::Value {
        config::schema()
    }
}

impl Function for Starlark {
    const ABOUT: About = about!("fn.kpt.dev/v1alpha1", config::KIND)
        .manual(include_str!("../README.md"))
        .flags(&[config::STAND_IN]);

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let resources = resources.all();
        let texts = report.map(&*resources, |resource, _| {
            Ok(Document::of_node(resource.root()).on(resource)?.text().to_owned())
        });
        let Some(items) = texts.into_iter().collect() else { return Ok(()) };
        let blame = |message: String| self.config.blame(Finding::error(message));

        let outcome = worker::run(&Job { script: self.script.clone(), items }).map_err(blame)?;
        _ = io::stderr().write_all(outcome.printed.as_bytes());
        for warning in outcome.warnings {
            report.add(self.config.blame(Finding::warning(warning)));
        }
        *resources = apply::items(resources, outcome.items.map_err(blame)?)
            .map_err(|error| self.config.blame(error))?;
        Ok(())
    }
}
