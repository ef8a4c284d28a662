//! `kweave-place`, `kweave-prepare` and `kweave-schedule`: their configs, over the one engine.

use nephio::HelmMode;
use sdk::{API_VERSION, About, Config, Configure, Finding, Function, Host, Report, Resources, Result, about};
use serde::Deserialize;

use fleet::fault::OnFault;
use fleet::{Options, Steps};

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
    pub(crate) helm: Option<HelmMode>,
    /// Lets plugins and Helm run. The `kweave` command ignores it.
    allow_exec: bool,
    /// Turns warnings into errors.
    strict: bool,
}

pub struct Place(ReconcileSpec);
pub struct Prepare(ReconcileSpec);
pub struct Schedule(pub(crate) ScheduleSpec);

impl ReconcileSpec {
    fn read<F: Function>(config: &Config) -> Result<Self> {
        let mut spec: Self = config.spec::<F, _>()?;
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

    fn run(&self, steps: Steps, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let host = resources.host().allowing_exec(self.allow_exec);
        let options = engine_options(steps, &host);
        run_whole(resources, &Options { max_prune: options.max_prune.or(self.max_prune), ..options }, report)
    }
}

/// Runs the engine, unless an orchestrator has left out a part of a fleet. The command checks that by itself, and
/// the binaries that are built without it are for containers, which see no directory.
fn run_whole(resources: &mut Resources, options: &Options, report: &mut Report) -> Result<()> {
    #[cfg(feature = "cli")]
    if let host @ Host { exec: sdk::Exec::LeftToConfig, .. } = resources.host() {
        worktree::unread::check_given(resources.all(), &host.directory, report)
            .map_err(|error| format!("{error:#}"))?;
        if report.has_errors() {
            return Ok(());
        }
    }
    store::run(resources.all(), options, report)
}

/// The options that the host sets, whatever a function's config says.
pub fn engine_options(steps: Steps, host: &Host) -> Options<'_> {
    let is_set = |option| host.override_of(option) == Some(true);
    Options {
        steps,
        host,
        built_ins: crate::registry::for_templates(),
        on_fault: if is_set(overrides::KEEP_GOING) { OnFault::KeepGoing } else { OnFault::Stop },
        max_prune: host.override_of(overrides::MAX_PRUNE),
        helm: None,
        assumes_approval: is_set(overrides::ASSUME_APPROVAL),
    }
}

impl Configure for Place {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        ReconcileSpec::read::<Self>(config).map(Self)
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ReconcileSpec>()
    }
}

impl Function for Place {
    const ABOUT: About = about!(API_VERSION, "Place")
        .program("kweave-place")
        .manual(include_str!("../functions/place/README.md"));

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        self.0.run(Steps::Place, resources, report)
    }
}

impl Configure for Prepare {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        ReconcileSpec::read::<Self>(config).map(Self)
    }

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ReconcileSpec>()
    }
}

impl Function for Prepare {
    const ABOUT: About = about!(API_VERSION, "Prepare")
        .program("kweave-prepare")
        .manual(include_str!("../functions/prepare/README.md"));

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        self.0.run(Steps::Prepare, resources, report)
    }
}

impl Configure for Schedule {
    fn configure(config: &Config, _: &mut Report) -> Result<Self> {
        let mut spec: ScheduleSpec = config.spec::<Self, _>()?;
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

    fn schema() -> serde_json::Value {
        sdk::schema_of::<Self, ScheduleSpec>()
    }
}

impl Function for Schedule {
    const ABOUT: About = about!(API_VERSION, "Schedule")
        .program("kweave-schedule")
        .manual(include_str!("../functions/schedule/README.md"));

    fn is_strict(&self) -> bool {
        self.0.strict
    }

    fn run(&self, resources: &mut Resources, report: &mut Report) -> Result<()> {
        let host = resources.host().allowing_exec(self.0.allow_exec);
        run_whole(resources, &Options { helm: self.0.helm, ..engine_options(Steps::Schedule, &host) }, report)
    }
}
