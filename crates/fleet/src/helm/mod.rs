//! A `HelmChart` becomes a Flux HelmRelease with its source, or the output of `helm template`.
//! Both give the chart the same values.

mod flux;
mod output;
mod references;
mod secrets;
mod set;
mod source;
mod template;
mod values;

use nephio::HelmMode;
use sdk::{Context, Host, Report, Resource, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use self::references::Reference;
use self::source::Source;
use self::template::Helm;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChartSpec {
    chart: String,
    repository: Option<String>,
    version: Option<String>,
    secret_ref: Option<SecretRef>,
    // These are read from the nodes, which keep their text and lines.
    #[serde(rename = "values")]
    _values: Option<IgnoredAny>,
    #[serde(rename = "parameters")]
    _parameters: Option<IgnoredAny>,
    #[serde(rename = "valuesFrom")]
    _values_from: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct SecretRef {
    name: String,
}

/// What a HelmChart asks for.
struct Release<'a> {
    chart: &'a Resource,
    /// Those of the chart's deployment.
    resources: &'a [Resource],
    source: Source,
    /// The Secret that has the repository's credentials.
    secret: Option<String>,
    /// `values`, with `parameters` laid over them.
    inline: Json,
    references: Vec<Reference<'a>>,
}

impl<'a> Release<'a> {
    fn of(chart: &'a Resource, resources: &'a [Resource], report: &mut Report) -> Result<Self> {
        let spec: ChartSpec = chart.spec()?;
        Ok(Self {
            chart,
            resources,
            source: Source::of(&spec).map_err(|fault| chart.error(fault))?,
            secret: spec.secret_ref.map(|secret| secret.name),
            inline: values::inline(chart, report)?,
            references: Reference::all_of(chart)?,
        })
    }
}

/// Where `kubectl apply` puts a resource.
fn namespace_of(resource: &Resource) -> &str {
    match resource.identity().namespace.as_str() {
        "" => "default",
        namespace => namespace,
    }
}

pub struct Charts<'h> {
    mode: HelmMode,
    helm: Helm<'h>,
}

impl<'h> Charts<'h> {
    pub fn new(mode: HelmMode, host: &'h Host) -> Self {
        Self { mode, helm: Helm::new(host) }
    }

    /// `resources` are those of the chart's deployment.
    pub fn objects(
        &self,
        chart: &Resource,
        resources: &[Resource],
        report: &mut Report,
    ) -> Result<Vec<Resource>> {
        let release = Release::of(chart, resources, report)?;
        if !release.source.is_pinned() {
            let message = "the chart has no version, so it can change without approval; add spec.version";
            report.add(chart.warning(message));
        }
        let objects = match self.mode {
            HelmMode::Flux => flux::objects(&release, report),
            HelmMode::Template => {
                self.helm.template(&release).and_then(|rendered| output::objects(rendered, &release, report))
            }
        };
        Ok(objects.on(chart)?.into_iter().map(|object| object.with_path(chart.file())).collect())
    }
}
