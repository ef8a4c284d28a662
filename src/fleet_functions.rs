//! `kweave-place`, `kweave-prepare` and `kweave-schedule`: their configs, and the fleets they run on.

use nephio::HelmMode;
use sdk::{Config, Finding, Function, Host, Report, Resource, Resources, Result};
use serde::Deserialize;

use fleet::failure::OnFault;
use fleet::reconcile::{self, PrepareFn, reconcile};
use fleet::{Fleet, gates, prepare, repeats, schedule, validation};

/// What the command can set for these functions, through [`Host::overrides`].
pub mod overrides {
    pub const MAX_PRUNE: &str = "maxPrune";
    pub const KEEP_GOING: &str = "keepGoing";
    /// For a run whose result is never written: scheduling acts as if every approval were given.
    pub const ASSUME_APPROVAL: &str = "assumeApproval";
}

/// Options of placement and preparation.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ReconcileSpec {
    /// Overrides the Fleet's `maxPrune`.
    max_prune: Option<usize>,
    /// Lets plugins and pipelines run programs and containers. The `kweave` command ignores it.
    allow_exec: bool,
    /// Turns warnings into errors.
    strict: bool,
}

/// Writes what each cluster applies.
#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ScheduleSpec {
    /// Overrides the Fleet's `helm`.
    helm: Option<HelmMode>,
    /// Lets plugins and Helm run. The `kweave` command ignores it.
    allow_exec: bool,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct Place(ReconcileSpec);
pub struct Prepare(ReconcileSpec);
pub struct Schedule(ScheduleSpec);

impl ReconcileSpec {
    fn read(config: &Config, kind: &str) -> Result<Self> {
        let mut spec: Self = config.spec(kind, &[])?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("allowExec", &mut spec.allow_exec)?;
        if let Some(text) = pairs.take("maxPrune") {
            let count = text.parse().map_err(|_| {
                Finding::error(format!("expected a whole number, found {text:?}")).at("maxPrune")
            })?;
            spec.max_prune = Some(count);
        }
        pairs.finish().map(|()| spec)
    }

    fn options<'a>(
        &self,
        prepare: Option<PrepareFn<'a>>,
        fleet: &Fleet,
        host: &Host,
    ) -> reconcile::Options<'a> {
        let max_prune = host.override_of(overrides::MAX_PRUNE).or(self.max_prune);
        let max_prune = max_prune.unwrap_or(fleet.settings.max_prune);
        reconcile::Options { prepare, max_prune, on_fault: on_fault(host) }
    }
}

fn on_fault(host: &Host) -> OnFault {
    if host.override_of(overrides::KEEP_GOING) == Some(true) { OnFault::KeepGoing } else { OnFault::Stop }
}

/// `work` also gets the resources that are in no package.
fn with_fleets(
    resources: &mut Vec<Resource>,
    report: &mut Report,
    work: impl FnOnce(&mut [Fleet], &mut Vec<Resource>, &mut Report) -> Result<()>,
) -> Result<()> {
    let mut fleets = Fleet::take_all(resources, report)?;
    work(&mut fleets, resources, report)?;
    repeats::fold(report, &fleets);
    for fleet in fleets {
        fleet.give_back(resources);
    }
    report.drop_repeats();
    Ok(())
}

impl Function for Place {
    const NAME: &'static str = "place";
    const MANUAL: &'static str = include_str!("../functions/place/README.md");

    fn schema() -> serde_json::Value {
        sdk::schema_of::<ReconcileSpec>("Place")
    }

    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        ReconcileSpec::read(config, "Place").map(Self)
    }

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, host: &Host, report: &mut Report) -> Result<()> {
        with_fleets(resources.all(), report, |fleets, _, report| {
            fleets
                .iter_mut()
                .try_for_each(|fleet| reconcile(fleet, self.0.options(None, fleet, host), report))
        })
    }
}

impl Function for Prepare {
    const NAME: &'static str = "prepare";
    const MANUAL: &'static str = include_str!("../functions/prepare/README.md");

    fn schema() -> serde_json::Value {
        sdk::schema_of::<ReconcileSpec>("Prepare")
    }

    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        ReconcileSpec::read(config, "Prepare").map(Self)
    }

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, host: &Host, report: &mut Report) -> Result<()> {
        with_fleets(resources.all(), report, |fleets, others, report| {
            for fleet in fleets.iter_mut() {
                let host = host.below(fleet.root()).allowing_exec(self.0.allow_exec);
                let built_ins = crate::registry::for_templates();
                let prepare = |package: &mut _, area, fleet: &Fleet, report: &mut _| {
                    prepare::prepare(package, area, fleet, &built_ins, &host, report)
                };
                reconcile(fleet, self.0.options(Some(&prepare), fleet, &host), report)?;
                if fleet.settings.validate && !report.has_errors() {
                    validation::validate(fleet, report)?;
                }
            }
            gates::update(others, fleets)
        })
    }
}

impl Function for Schedule {
    const NAME: &'static str = "schedule";
    const MANUAL: &'static str = include_str!("../functions/schedule/README.md");

    fn schema() -> serde_json::Value {
        sdk::schema_of::<ScheduleSpec>("Schedule")
    }

    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: ScheduleSpec = config.spec("Schedule", &[])?;
        let mut pairs = config.pairs();
        pairs.flag("strict", &mut spec.strict)?;
        pairs.flag("allowExec", &mut spec.allow_exec)?;
        spec.helm = match pairs.take("helm").map(|mode| mode.to_lowercase()).as_deref() {
            None => spec.helm,
            Some("flux") => Some(HelmMode::Flux),
            Some("template") => Some(HelmMode::Template),
            Some(other) => {
                return Err(Finding::error(format!("expected flux or template, found {other:?}")).at("helm"));
            }
        };
        pairs.finish().map(|()| Self(spec))
    }

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, host: &Host, report: &mut Report) -> Result<()> {
        with_fleets(resources.all(), report, |fleets, others, report| {
            fleets.iter_mut().try_for_each(|fleet| {
                let host = host.below(fleet.root()).allowing_exec(self.0.allow_exec);
                let options = schedule::Options {
                    helm: self.0.helm.unwrap_or(fleet.settings.helm),
                    on_fault: on_fault(&host),
                    assumes_approval: host.override_of(overrides::ASSUME_APPROVAL) == Some(true),
                };
                schedule::schedule(fleet, others, options, &host, report)
            })
        })
    }
}
