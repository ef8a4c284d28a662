//! A function with its type erased, as a pipeline holds it.

use super::{About, Config, Configure, Flag, Function, Host, Resources};
use crate::krm::{Report, Resource};

/// The resources that [`Resources::edit`] passes over, because only something else may write them.
#[derive(Clone, Copy)]
pub struct Spared {
    /// Without such a resource among them, none is spared.
    pub is_cause: fn(&Resource) -> bool,
    /// Says of each resource whether it is spared.
    pub among: fn(&[Resource]) -> Vec<bool>,
}

#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub about: About,
    pub schema: fn() -> serde_json::Value,
    pub(super) run: fn(&Config, &mut Resources, &mut Report),
    pub(super) spared: Option<Spared>,
}

impl BuiltIn {
    pub const fn of<F: Function + Configure>() -> Self {
        Self { about: F::ABOUT, schema: F::schema, run: run::<F>, spared: None }
    }

    pub const fn sparing(self, spared: Spared) -> Self {
        Self { spared: Some(spared), ..self }
    }

    /// The last word of its program's name: `images` for `kweave-images`.
    pub fn name(&self) -> &'static str {
        self.about.program.rsplit('-').next().unwrap_or_default()
    }

    pub fn flags(&self) -> &'static [Flag] {
        self.about.flags
    }

    /// It has failed if the report has errors afterwards.
    pub fn call(&self, config: &Config, resources: &mut Vec<Resource>, host: &Host, report: &mut Report) {
        let mut given = Resources::loose(std::mem::take(resources), self.spared, host.clone());
        (self.run)(config, &mut given, report);
        *resources = std::mem::take(given.all());
    }
}

fn run<F: Function + Configure>(config: &Config, resources: &mut Resources, report: &mut Report) {
    let mut own = report.branch();
    let function = F::configure(config, &mut own);
    if let Some(function) = own.check(function) {
        let outcome = function.run(resources, &mut own);
        own.check(outcome);
        resources.report_refusals(&mut own);
        if function.is_strict() {
            own.make_warnings_errors();
        }
    }
    report.append(own);
}
