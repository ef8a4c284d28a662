//! What a function is, and the one way in which any of them is called.

mod arguments;
mod config;
mod host;
mod stdio;

pub use arguments::Arguments;
pub use config::Config;
#[cfg(feature = "cli")]
pub use host::Exec;
pub use host::{Host, read_file};
pub use stdio::main;

use crate::krm::{Report, Resource, Result};

/// Resources in, resources and findings out. Only plugins and pipelines reach further, through
/// the [`Host`].
pub trait Function: Sized {
    /// What follows `kweave-` in the binary's name.
    const NAME: &'static str;
    /// Its README, which is also its `--help`.
    const MANUAL: &'static str;

    fn configure(config: &Config) -> Result<Self>;

    /// Whether warnings count as errors.
    fn is_strict(&self) -> bool;

    /// Errors that do not end the run go into the report. After any error the caller discards
    /// `resources`, so they may be left half edited.
    fn run(&self, resources: &mut Vec<Resource>, host: &Host, report: &mut Report) -> Result<()>;
}

/// A function with its type erased, as a pipeline holds it.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub manual: &'static str,
    call: fn(&Config, &mut Vec<Resource>, &Host, &mut Report),
}

impl BuiltIn {
    pub const fn of<F: Function>() -> Self {
        Self { name: F::NAME, manual: F::MANUAL, call: call::<F> }
    }

    /// It has failed if the report has errors afterwards.
    pub fn call(&self, config: &Config, resources: &mut Vec<Resource>, host: &Host, report: &mut Report) {
        (self.call)(config, resources, host, report);
    }
}

fn call<F: Function>(config: &Config, resources: &mut Vec<Resource>, host: &Host, report: &mut Report) {
    let Some(function) = report.check(F::configure(config)) else { return };
    let mut own = report.branch();
    let outcome = function.run(resources, host, &mut own);
    own.check(outcome);
    if function.is_strict() {
        own.make_warnings_errors();
    }
    report.append(own);
}
