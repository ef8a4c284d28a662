//! What each preparer does to a package. Paths are from the package's directory.

use kweave_images::Images;
use kweave_labels::Labels;
use nephio::annotations::{APPROVE, APPROVED, Approve, PREPARED};
use nephio::{HelmMode, Kinds, PluginType, Preparer};
use sdk::{BuiltIn, Config, Host, Report, Resource, Result, path};

use super::{Due, Preparation, namespace};
use crate::package::is_state;
use crate::plugins::dormant;
use expressions::Scope;
use pipeline::{Pipeline, Runner};

impl Preparation<'_> {
    /// Runs the preparer of the resource at `place`. Says whether that resource is now prepared.
    pub(super) fn run(
        &self,
        preparer: Preparer,
        place: usize,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<bool> {
        let plugins = || {
            self.fleet
                .settings
                .plugins
                .iter()
                .filter(|plugin| plugin.is_triggered_by(resources[place].identity()))
        };
        let is_awaited = preparer == Preparer::Plugin && plugins().any(|plugin| plugin.is_external());
        if preparer.expands_first(&resources[place])? {
            let sites = Vec::from_iter(self.sites.iter().map(|site| site.for_expressions()));
            let scope = Scope {
                deployment: &self.id,
                site: self.site.map(|site| site.for_expressions()),
                sites: &sites,
                resources,
            };
            // A plugin may take several runs, and a result must not be read as an expression then.
            let keeps = self.is_live || preparer == Preparer::Plugin;
            resources[place] = expressions::expand(&resources[place], &scope, keeps, report)?;
        }
        let trigger = resources[place].clone();
        match preparer {
            Preparer::Plugin if is_awaited => return Ok(false),
            Preparer::Plugin => return self.run_plugins(place, resources, report),
            Preparer::Merge | Preparer::Images | Preparer::Labels
                if is_config_of_a_pipeline(&trigger, resources) => {}
            Preparer::Merge => self.merge(&trigger, resources, report)?,
            Preparer::Images => self.set_images(&trigger, resources, report)?,
            Preparer::Labels => call(BuiltIn::of::<Labels>(), &trigger, resources, report)?,
            Preparer::Namespace => namespace::set(&trigger, resources, self.is_live)?,
            Preparer::Expressions => {}
            Preparer::Pipeline => {
                let runner =
                    Runner { built_ins: self.options.built_ins, host: self.options.host, results: None };
                let (before, directory) = (resources.clone(), path::directory(trigger.file()));
                let kptfile = trigger.clone().with_path(Preparer::KPTFILE);
                pipeline::within(directory, resources, report, |resources, report| {
                    runner.run(&kptfile, resources, report)
                })?;
                *resources = guarded(std::mem::take(resources), &before)?;
            }
        }
        Ok(true)
    }

    /// Prepares every resource that only has expressions. They share one view of the sites and the package.
    pub(super) fn expand_all(&self, resources: &mut [Resource], report: &mut Report) -> Result<()> {
        let mut places = Vec::new();
        for (place, resource) in resources.iter().enumerate() {
            if self.preparer_of(resource)? == Some(Preparer::Expressions)
                && resource.get(&PREPARED) != Ok(true)
            {
                places.push(place);
            }
        }
        let sites = Vec::from_iter(self.sites.iter().map(|site| site.for_expressions()));
        let scope = Scope {
            deployment: &self.id,
            site: self.site.map(|site| site.for_expressions()),
            sites: &sites,
            resources,
        };
        let expanded = expressions::expand_at(&places, &scope, self.is_live, report)?;
        for (place, resource) in places.into_iter().zip(expanded) {
            resources[place] = resource.annotated(&[PREPARED.is(true)])?;
        }
        Ok(())
    }

    /// A chart's images are not among the resources, so a rule that matches nothing may be for them.
    fn set_images(
        &self,
        config: &Resource,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let mut own = report.branch();
        call(BuiltIn::of::<Images>(), config, resources, &mut own)?;
        let chart =
            resources.iter().find(|resource| resource.identity().is_helm_chart() && !resource.is_local());
        let mut may_be_for_chart =
            matches!(config.root().at(&["spec", "registries"]), Ok(Some(moves)) if !moves.is_empty());
        for finding in own.findings {
            if chart.is_some() && finding.message().contains("matched no image") {
                may_be_for_chart = true;
            } else {
                report.add(finding);
            }
        }
        if let Some(chart) = chart.filter(|_| may_be_for_chart && self.fleet.settings.helm == HelmMode::Flux)
        {
            report.add(config.warning(format!(
                "its rules cannot reach the images of the chart {}, which Flux renders on the cluster; set them \
                 in the chart's values, or put helm: template in the Fleet",
                chart.name()
            )));
        }
        Ok(())
    }

    /// A plugin that returns its trigger marked `prepared: "false"` has not finished with it.
    fn run_plugins(&self, place: usize, resources: &mut Vec<Resource>, report: &mut Report) -> Result<bool> {
        let due = Due::of(&resources[place]);
        resources[place].annotate(&[(PREPARED.key, None)])?;
        let mut trigger = resources[place].clone();
        for plugin in self
            .fleet
            .settings
            .plugins_of(PluginType::Prepare)
            .filter(|plugin| plugin.is_triggered_by(&due.identity))
        {
            *resources = guarded(self.call(plugin, &trigger).transform(resources, report)?, resources)?;
            trigger = due.find(resources).map_or(trigger, |place| resources[place].clone());
        }
        Ok(trigger.explicit(&PREPARED)? != Some(false))
    }
}

/// Runs one of kweave's own functions with `config`.
pub(super) fn call(
    function: BuiltIn,
    config: &Resource,
    resources: &mut Vec<Resource>,
    report: &mut Report,
) -> Result<()> {
    let mut own = report.branch();
    function.call(&Config::of([config.clone()])?, resources, &Host::default(), &mut own);
    own.findings.into_iter().for_each(|finding| report.add(finding.on(config)));
    Ok(())
}

/// Such a config runs where its pipeline says, with its selectors, and not once more before.
pub fn is_config_of_a_pipeline(config: &Resource, resources: &[Resource]) -> bool {
    let names_it = |kptfile: &Resource, pipeline: Pipeline| {
        let files = pipeline.functions().filter_map(|function| function.config_path.as_deref());
        files
            .map(|file| path::clean(&path::join(path::directory(kptfile.file()), file)))
            .any(|file| config.path() == Some(&file))
    };
    let mut kptfiles = resources.iter().filter(|resource| resource.identity().is_kptfile());
    kptfiles.any(|kptfile| Pipeline::of(kptfile).is_ok_and(|pipeline| names_it(kptfile, pipeline)))
}

/// What another program made of a package, less what is not for it to say: the deployment's state
/// stays as it was, nothing gains an approval, and one that needed a person's still does.
fn guarded(returned: Vec<Resource>, before: &[Resource]) -> Result<Vec<Resource>> {
    let mut state = before.iter().find(|resource| is_state(resource)).cloned();
    let was_approved = |resource: &Resource| {
        before.iter().any(|old| old.identity() == resource.identity() && old.get(&APPROVED) == Ok(true))
    };
    let mut resources = Vec::with_capacity(returned.len());
    for resource in returned {
        resources.extend(match resource.get(&APPROVED)? {
            _ if is_state(&resource) => state.take(),
            true if !was_approved(&resource) => Some(resource.annotated(&[(APPROVED.key, None)])?),
            _ => Some(resource),
        });
    }
    resources.extend(state);
    let is_manual = |resource: &Resource| resource.get(&APPROVE) == Ok(Approve::Manual);
    if before.iter().any(is_manual) && !resources.iter().any(is_manual) {
        let mut states = resources.iter_mut().filter(|resource| is_state(resource));
        states.try_for_each(|state| state.annotate(&[APPROVE.is(Approve::Manual)]))?;
    }
    Ok(resources.into_iter().map(|resource| dormant(resource, before)).collect())
}
