//! What a function is, and the one way in which any of them is called.

mod arguments;
mod config;
mod host;
mod resources;
mod schema;
mod stdio;

pub use arguments::{Arguments, Flag};
pub use config::{Config, Pairs};
pub use host::{Exec, Host, read_file};
pub use resources::Resources;
pub use schema::schema_of;
pub use stdio::main;

use crate::krm::{Report, Resource, Result};

/// Resources in, resources and findings out. Only plugins and pipelines reach further, through
/// the [`Host`].
pub trait Function: Sized {
    /// What follows `kweave-` in the binary's name.
    const NAME: &'static str;
    /// Its README, which is also its `--help`.
    const MANUAL: &'static str;
    /// Those that it takes besides `--config`.
    const FLAGS: &'static [Flag] = &[];

    /// The JSON Schema of its config, usually from [`schema_of`].
    fn schema() -> serde_json::Value;

    fn configure(config: &Config, report: &mut Report) -> Result<Self>;

    /// Whether warnings count as errors.
    fn is_strict(&self) -> bool;

    /// Errors that do not end the run go into the report. After any error the caller discards
    /// `resources`, so they may be left half edited.
    fn run(&self, resources: &mut Resources, host: &Host, report: &mut Report) -> Result<()>;
}

/// Says of each resource whether [`Resources::edit`] passes over it.
pub type Spared = fn(&[Resource]) -> Vec<bool>;

/// A function with its type erased, as a pipeline holds it.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub manual: &'static str,
    pub flags: &'static [Flag],
    run: fn(&Config, &mut Resources, &Host, &mut Report),
    spared: Option<Spared>,
}

impl BuiltIn {
    pub const fn of<F: Function>() -> Self {
        Self { name: F::NAME, manual: F::MANUAL, flags: F::FLAGS, run: run::<F>, spared: None }
    }

    /// For a caller that knows of resources which only something else may write.
    pub const fn sparing(self, spared: Spared) -> Self {
        Self { spared: Some(spared), ..self }
    }

    /// It has failed if the report has errors afterwards.
    pub fn call(&self, config: &Config, resources: &mut Vec<Resource>, host: &Host, report: &mut Report) {
        let mut given = Resources::parsed(std::mem::take(resources), self.spared);
        (self.run)(config, &mut given, host, report);
        *resources = std::mem::take(given.all());
    }
}

fn run<F: Function>(config: &Config, resources: &mut Resources, host: &Host, report: &mut Report) {
    let mut own = report.branch();
    let function = F::configure(config, &mut own);
    if let Some(function) = own.check(function) {
        let outcome = function.run(resources, host, &mut own);
        own.check(outcome);
        resources.report_refusals(&mut own);
        if function.is_strict() {
            own.make_warnings_errors();
        }
    }
    report.append(own);
}
