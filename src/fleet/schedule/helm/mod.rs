//! A `HelmChart` becomes a Flux HelmRelease with its source, or the output of `helm template`.

mod values;

use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use nephio::HelmMode;
use sdk::{Context, Host, Manifests, Report, Resource, Result, Scopes};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use yaml::{Change, Document, Stream, Value};

use crate::pipeline::process;

/// How often Flux reconciles. Its CRDs demand a value.
const INTERVAL: &str = "10m";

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

impl ChartSpec {
    /// The repository's URL and the chart's name in it. A local chart has none.
    fn remote(&self) -> Option<(&str, &str)> {
        let from_url = || self.chart.rsplit_once('/').filter(|_| self.chart.starts_with("oci://"));
        from_url().or_else(|| Some((self.repository.as_deref()?, &*self.chart)))
    }
}

/// Helm's arguments and input.
type Invocation = (Vec<OsString>, String);
type Rendered = Arc<OnceLock<Result<Vec<Resource>>>>;

pub struct Charts<'h> {
    mode: HelmMode,
    host: &'h Host,
    /// Sites that give a chart the same values share one run of Helm.
    rendered: Mutex<HashMap<Invocation, Rendered>>,
}

impl<'h> Charts<'h> {
    pub fn new(mode: HelmMode, host: &'h Host) -> Self {
        Self { mode, host, rendered: Mutex::default() }
    }

    /// `resources` are those of the chart's deployment.
    pub fn objects(
        &self,
        chart: &Resource,
        resources: &[Resource],
        report: &mut Report,
    ) -> Result<Vec<Resource>> {
        let spec: ChartSpec = chart.spec()?;
        if spec.chart.is_empty() {
            return Err(chart.error("it names no chart; add spec.chart"));
        }
        if spec.version.is_none() && spec.remote().is_some() {
            report
                .add(chart.warning(
                    "the chart has no version, so it can change without approval; add spec.version",
                ));
        }
        let made = match self.mode {
            HelmMode::Flux => flux_objects(chart, &spec),
            HelmMode::Template => self.template(chart, &spec, resources),
        };
        Ok(made.on(chart)?.into_iter().map(|object| object.with_path(chart.file())).collect())
    }

    fn template(&self, chart: &Resource, spec: &ChartSpec, resources: &[Resource]) -> Result<Vec<Resource>> {
        self.host.check_exec("helm")?;
        let (namespace, values) = (
            chart.identity().namespace.as_str(),
            values::own_values(chart, values::referenced_values(chart, resources)?)?,
        );
        let (source, repository): (OsString, _) = match spec.remote() {
            Some((url, name)) if url.starts_with("oci://") => {
                (format!("{}/{name}", url.trim_end_matches('/')).into(), None)
            }
            Some((url, name)) => (name.into(), Some(url)),
            None => (
                self.host
                    .resolve(&spec.chart)
                    .map_err(|error| format!("cannot read the chart {:?}: {error}", spec.chart))?
                    .into(),
                None,
            ),
        };
        let options = [
            ("repo", repository),
            ("version", spec.version.as_deref()),
            ("namespace", Some(if namespace.is_empty() { "default" } else { namespace })),
        ];
        let options =
            options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?).into()));
        let fixed = ["template", "--include-crds", "--skip-tests", "--values=-"].map(OsString::from);
        let arguments =
            fixed.into_iter().chain(options).chain(["--".into(), chart.name().into(), source]).collect();

        let invocation = (arguments, values.to_string());
        let rendered = self
            .rendered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(invocation.clone())
            .or_default()
            .clone();
        rendered
            .get_or_init(|| {
                self.run_helm(invocation, namespace).map_err(|error| error.during("helm template"))
            })
            .clone()
    }

    fn run_helm(&self, (arguments, values): Invocation, namespace: &str) -> Result<Vec<Resource>> {
        let mut command = self.host.command("helm");
        command.args(arguments);
        let finished = process::run(command, values.into())?;
        if !finished.status.success() {
            return Err(finished.describe_exit().into());
        }
        let stream = Stream::parse(finished.stdout)
            .map_err(|errors| format!("its output cannot be read: {}", errors[0]))?;
        let mut report = Report::default();
        let (_, resources) = Manifests::take_apart(stream, None, &mut report);
        if let Some(error) = report.findings.first() {
            return Err(format!("its output cannot be read: {error}").into());
        }
        // `helm install` puts what names no namespace into the release's; `helm template` does not.
        let scopes = Scopes::of(&resources);
        let placed = |resource: &Resource| match resource.identity() {
            identity
                if identity.namespace.is_empty()
                    && !namespace.is_empty()
                    && scopes.is_namespaced(identity) =>
            {
                resource.rewritten(&Change::set(namespace).at(&["metadata", "namespace"]))?.copy()
            }
            _ => resource.copy(),
        };
        resources.iter().map(placed).collect()
    }
}

fn flux_objects(chart: &Resource, spec: &ChartSpec) -> Result<Vec<Resource>> {
    let is_url = |(url, _): &(&str, &str)| {
        ["oci://", "https://", "http://"].iter().any(|scheme| url.starts_with(scheme))
    };
    let (url, name) = spec.remote().filter(is_url).ok_or_else(|| {
        "Flux needs a repository; give an oci:// chart or an HTTP spec.repository, or render a local chart with helm=template".to_owned()
    })?;
    let field = |keys: &[&str]| {
        Ok::<_, sdk::Finding>(
            chart.root().at(keys)?.filter(|node| !node.is_empty()).map(|node| Value::from(node.to_json())),
        )
    };
    let resource = |api_version: &str, kind: &str, spec: Value| {
        let metadata = Value::present([
            ("name", Some(chart.name().into())),
            ("namespace", field(&["metadata", "namespace"])?),
            ("labels", field(&["metadata", "labels"])?),
        ]);
        Resource::new(Document::new(&Value::mapping([
            ("apiVersion", api_version.into()),
            ("kind", kind.into()),
            ("metadata", metadata),
            ("spec", spec),
        ]))?)
    };
    let repository = Value::present([
        ("type", url.starts_with("oci://").then(|| "oci".into())),
        ("url", Some(url.into())),
        ("interval", Some(INTERVAL.into())),
        ("secretRef", spec.secret_ref.as_ref().map(|secret| Value::mapping([("name", &secret.name)]))),
    ]);
    let source = json!({"kind": "HelmRepository", "name": chart.name()});
    let wanted = Value::present([
        ("chart", Some(name.into())),
        ("version", spec.version.as_ref().map(Into::into)),
        ("sourceRef", Some(source.into())),
    ]);
    let release = Value::present([
        ("interval", Some(INTERVAL.into())),
        ("chart", Some(Value::mapping([("spec", wanted)]))),
        ("valuesFrom", field(&["spec", "valuesFrom"])?),
        ("values", Value::from(values::own_values(chart, Json::Object(Default::default()))?).unless_empty()),
    ]);
    Ok(vec![
        resource("source.toolkit.fluxcd.io/v1", "HelmRepository", repository)?,
        resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", release)?,
    ])
}
