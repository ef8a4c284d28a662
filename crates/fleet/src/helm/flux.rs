//! The objects with which Flux installs a chart.

use nephio::annotations::is_kweaves;
use sdk::annotations::{LOCAL_CONFIG, is_orchestrators};
use sdk::{Report, Resource, Result};
use serde_json::json;
use yaml::{Document, Value};

use super::source::{OciChart, Source};
use super::{Release, namespace_of, set};

/// How often Flux reconciles. Its CRDs demand a value.
const INTERVAL: &str = "10m";
const SOURCE_VERSION: &str = "source.toolkit.fluxcd.io/v1";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// A source object, and the field of the HelmRelease that refers to it.
type Fetching<'a> = (Resource, (&'a str, Option<Value<'a>>));

pub fn objects(release: &Release, report: &mut Report) -> Result<Vec<Resource>> {
    let (source, chart) = match &release.source {
        Source::Indexed { url, name, version }
            if url.starts_with("https://") || url.starts_with("http://") =>
        {
            from_repository(release, url, name, version.clone())?
        }
        Source::Oci(chart) if chart.digest.is_none() && chart.tag.as_deref().is_none_or(is_full_version) => {
            from_repository(release, &chart.url, &chart.name, chart.wanted_version())?
        }
        Source::Oci(chart) => from_artifact(release, chart)?,
        _ => {
            return Err("Flux needs a repository; give an oci:// chart or an HTTP spec.repository, \
                        or render a local chart with helm=template"
                .to_owned()
                .into());
        }
    };
    check_references(release, report);
    let spec = Value::present([
        ("interval", Some(INTERVAL.into())),
        chart,
        ("valuesFrom", field(release.chart, &["spec", "valuesFrom"])?),
        ("values", Value::from(release.inline.clone()).unless_empty()),
    ]);
    let is_for_cluster = |key: &str| !(is_kweaves(key) || is_orchestrators(key) || key == LOCAL_CONFIG);
    let annotations = release.chart.annotations()?.filter(|entry| is_for_cluster(entry.key));
    let annotations =
        Value::mapping(annotations.map(|entry| (entry.key, entry.value.text().unwrap_or_default())));
    Ok(vec![
        source,
        object(release, "helm.toolkit.fluxcd.io/v2", "HelmRelease", annotations.unless_empty(), spec)?,
    ])
}

/// A HelmRepository finds only such tags. It would read `1.2` as a range.
fn is_full_version(tag: &str) -> bool {
    let numbers: Vec<_> = tag.split(['-', '_']).next().unwrap_or_default().split('.').collect();
    numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

fn from_repository<'a>(
    release: &'a Release,
    url: &'a str,
    name: &'a str,
    version: Option<String>,
) -> Result<Fetching<'a>> {
    let spec = Value::present([
        ("type", url.starts_with("oci://").then(|| "oci".into())),
        ("url", Some(url.into())),
        ("interval", Some(INTERVAL.into())),
        ("secretRef", secret_ref(release)),
    ]);
    let wanted = Value::present([
        ("chart", Some(name.into())),
        ("version", version.map(Into::into)),
        ("sourceRef", Some(json!({"kind": "HelmRepository", "name": release.chart.name()}).into())),
    ]);
    let source = object(release, SOURCE_VERSION, "HelmRepository", None, spec)?;
    Ok((source, ("chart", Some(Value::mapping([("spec", wanted)])))))
}

fn from_artifact<'a>(release: &'a Release, chart: &'a OciChart) -> Result<Fetching<'a>> {
    let wanted = Value::present([
        ("tag", chart.tag.as_ref().map(Into::into)),
        ("digest", chart.digest.as_ref().map(Into::into)),
    ]);
    let spec = Value::present([
        ("url", Some(chart.full_url().into())),
        ("ref", Some(wanted)),
        ("layerSelector", Some(json!({"mediaType": CHART_LAYER, "operation": "copy"}).into())),
        ("interval", Some(INTERVAL.into())),
        ("secretRef", secret_ref(release)),
    ]);
    let source = object(release, SOURCE_VERSION, "OCIRepository", None, spec)?;
    Ok((source, ("chartRef", Some(json!({"kind": "OCIRepository", "name": release.chart.name()}).into()))))
}

fn secret_ref<'a>(release: &'a Release) -> Option<Value<'a>> {
    release.secret.as_ref().map(|name| Value::mapping([("name", name)]))
}

fn field<'a>(chart: &Resource, keys: &[&str]) -> Result<Option<Value<'a>>> {
    Ok(chart.root().at(keys)?.filter(|node| !node.is_empty()).map(|node| node.to_json().into()))
}

fn object(
    release: &Release,
    api_version: &str,
    kind: &str,
    annotations: Option<Value>,
    spec: Value,
) -> Result<Resource> {
    let metadata = Value::present([
        ("name", Some(release.chart.name().into())),
        ("namespace", field(release.chart, &["metadata", "namespace"])?),
        ("labels", field(release.chart, &["metadata", "labels"])?),
        ("annotations", annotations),
    ]);
    Resource::new(Document::new(&Value::mapping([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("metadata", metadata),
        ("spec", spec),
    ]))?)
}

/// Warns where the cluster would give the chart other values than the deployment seems to.
fn check_references(release: &Release, report: &mut Report) {
    if release.references.iter().any(|reference| reference.is_literal) {
        report.add(release.chart.warning(
            "`literal` in valuesFrom needs helm-controller 1.6, which came with Flux 2.9; an older cluster refuses the release",
        ));
    }
    let mut follows_a_file = false;
    for reference in &release.references {
        let is_reachable =
            |holder: &&Resource| !holder.is_local() && namespace_of(holder) == namespace_of(release.chart);
        let named: Vec<_> = reference.named_among(release.resources).collect();
        if !named.is_empty() && !named.iter().any(is_reachable) {
            report.add(release.chart.warning(format!(
                "Flux will not find the deployment's {reference}; \
                 put it in the release's namespace, and do not mark it local-config"
            )));
        }
        // The controller merges the inline values once more at the end. A target survives that only
        // inside a mapping that nothing but the inline values gave.
        match &reference.target {
            Some(target)
                if set::get(&release.inline, target).is_some() && (follows_a_file || target.len() == 1) =>
            {
                report.add(release.chart.warning(format!(
                    "the targetPath of {reference} is also set inline, and Flux's controller can let the \
                     inline value win; remove one of the two"
                )));
            }
            Some(_) => {}
            None => follows_a_file = true,
        }
    }
}
