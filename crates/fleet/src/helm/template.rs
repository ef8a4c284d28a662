//! Runs `helm template`.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use sdk::{Host, Manifests, Report, Resource, Result};
use yaml::Stream;

use super::source::{OciChart, Source};
use super::values::{self, Values};
use super::{Release, namespace_of, secrets, set};
use pipeline::process;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Invocation {
    arguments: Vec<OsString>,
    values: String,
    secrets: Vec<String>,
}

type Rendered = Arc<OnceLock<Result<Vec<Resource>>>>;

pub struct Helm<'h> {
    host: &'h Host,
    /// Sites that give a chart the same values share one run.
    rendered: Mutex<HashMap<Invocation, Rendered>>,
}

impl<'h> Helm<'h> {
    pub fn new(host: &'h Host) -> Self {
        Self { host, rendered: Mutex::default() }
    }

    pub fn template(&self, release: &Release) -> Result<Vec<Resource>> {
        self.host.check_exec("helm")?;
        let values = values::resolve(release)?;
        let invocation = self.invocation(release, &values)?;
        let mut all = self.rendered.lock().unwrap_or_else(PoisonError::into_inner);
        let rendered = all.entry(invocation.clone()).or_default().clone();
        drop(all);
        let render = || {
            let objects = self.run(invocation).map_err(|error| error.during("helm template"))?;
            self.with_secrets_marked(objects, release, &values)
        };
        rendered.get_or_init(render).clone()
    }

    fn with_secrets_marked(
        &self,
        objects: Vec<Resource>,
        release: &Release,
        values: &Values,
    ) -> Result<Vec<Resource>> {
        if values.secrets.is_empty() {
            return Ok(objects);
        }
        let all = secrets::disguised(&values.all, &values.secrets);
        let integer = |(path, _): &(set::Path, i64)| Some((path.clone(), set::get(&all, path)?.as_i64()?));
        let integers = values.integers.iter().filter_map(integer).collect();
        let disguised = Values { all, integers, secrets: Vec::new() };
        // A chart may check its values, and refuse these.
        let twins = self.run(self.invocation(release, &disguised)?).unwrap_or_default();
        secrets::marked(&objects, &twins, &values.secrets)
    }

    fn invocation(&self, release: &Release, values: &Values) -> Result<Invocation> {
        let mut options = vec![format!("--namespace={}", namespace_of(release.chart))];
        for (path, number) in &values.integers {
            options.push(format!("--set={}={number}", set::spell(path)));
        }
        let chart: OsString = match &release.source {
            Source::Local { path } => self
                .host
                .resolve(path)
                .map_err(|error| format!("cannot read the chart {path:?}: {error}"))?
                .into(),
            Source::Indexed { url, name, version } => {
                options.push(format!("--repo={url}"));
                options.extend(version.iter().map(|version| format!("--version={version}")));
                name.into()
            }
            // As for Flux, a digest decides alone.
            Source::Oci(chart @ OciChart { digest: Some(digest), .. }) => {
                format!("{}@{digest}", chart.full_url()).into()
            }
            // In a URL, Helm takes a version's build number with neither a plus sign nor an underscore.
            Source::Oci(chart) => {
                options.extend(chart.wanted_version().map(|version| format!("--version={version}")));
                chart.full_url().into()
            }
        };
        let mut arguments =
            Vec::from(["template", "--include-crds", "--skip-tests", "--values=-"].map(OsString::from));
        arguments.extend(options.into_iter().map(OsString::from));
        arguments.extend(["--".into(), release.chart.name().into(), chart]);
        Ok(Invocation { arguments, values: values.all.to_string(), secrets: values.secrets.clone() })
    }

    fn run(&self, Invocation { arguments, values, secrets }: Invocation) -> Result<Vec<Resource>> {
        let mut command = self.host.command("helm");
        command.args(arguments);
        let finished = process::run(command, values.into())?.hiding(&secrets);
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
        resources.iter().map(Resource::copy).collect()
    }
}
