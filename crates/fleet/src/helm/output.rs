//! From what `helm template` prints to what a cluster should apply.

use kweave_images::Images;
use kweave_labels::Labels;
use nephio::Kinds;
use nephio::annotations::{PREPARE, When};
use sdk::{BuiltIn, Config, GROUP, Host, Report, Resource, Result, Scopes};
use yaml::Change;

use super::Release;
use crate::prepare::is_config_of_a_pipeline;

/// The hooks that `helm install` or `helm upgrade` runs.
const DEPLOYING_HOOKS: [&str; 4] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade"];

pub fn objects(rendered: Vec<Resource>, release: &Release, report: &mut Report) -> Result<Vec<Resource>> {
    let mut objects = without_undoing_hooks(rendered, release.chart, report)?;
    put_in_namespace(&mut objects, &release.chart.identity().namespace)?;
    for (kind, function) in [("Images", BuiltIn::of::<Images>()), ("Labels", BuiltIn::of::<Labels>())] {
        for config in release.resources.iter().filter(|resource| resource.is(GROUP, kind)) {
            if config.get(&PREPARE)? == When::Here && !is_config_of_a_pipeline(config, release.resources) {
                apply(function, config, &mut objects, release, report)?;
            }
        }
    }
    Ok(objects)
}

/// As an ordinary object, a pre-delete Job would run as soon as it is applied.
fn without_undoing_hooks(
    rendered: Vec<Resource>,
    chart: &Resource,
    report: &mut Report,
) -> Result<Vec<Resource>> {
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    for object in rendered {
        let deploys = |hook: &str| DEPLOYING_HOOKS.contains(&hook.trim().to_lowercase().as_str());
        match object.annotation("helm.sh/hook")? {
            Some(hooks) if !hooks.split(',').any(deploys) => {
                left_out.push(format!("{} {} ({hooks})", object.identity().kind, object.name()));
            }
            _ => kept.push(object.with_path(chart.file())),
        }
    }
    if !left_out.is_empty() {
        report.add(chart.warning(format!(
            "these hooks are left out, because a cluster would run them at once: {}; \
             use helm=flux to have them run on a delete or a rollback",
            left_out.join(", ")
        )));
    }
    Ok(kept)
}

/// `helm install` puts what names no namespace into the release's; `helm template` does not.
fn put_in_namespace(objects: &mut [Resource], namespace: &str) -> Result<()> {
    if namespace.is_empty() {
        return Ok(());
    }
    let scopes = Scopes::of(objects);
    for object in objects {
        if object.identity().namespace.is_empty() && scopes.is_namespaced(object.identity()) {
            *object = object.rewritten(&Change::set(namespace).at(&["metadata", "namespace"]))?;
        }
    }
    Ok(())
}

fn apply(
    function: BuiltIn,
    config: &Resource,
    objects: &mut Vec<Resource>,
    release: &Release,
    report: &mut Report,
) -> Result<()> {
    let mut own = Report::default();
    function.call(&Config::of([config.clone()])?, objects, &Host::default(), &mut own);
    for finding in own.findings {
        let is_about_an_object = finding.file().is_some();
        if is_about_an_object || !may_serve_others(release) {
            report.add(finding.on(config));
        }
    }
    Ok(())
}

/// Whether a rule that found nothing in this chart may be meant for another resource of the deployment.
fn may_serve_others(release: &Release) -> bool {
    let charts = release.resources.iter().filter(|resource| resource.identity().is_helm_chart());
    let mut plain = release.resources.iter().filter(|resource| !resource.identity().is_intent());
    charts.count() > 1 || plain.any(|resource| resource.document().text().contains("image"))
}
