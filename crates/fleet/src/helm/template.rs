//! Runs `helm template`.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use sdk::{Host, Manifests, Report, Resource, Result};
use yaml::Stream;

use super::source::{OciChart, Source};
use super::{Release, namespace_of, set, values};
use pipeline::process;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Invocation {
    arguments: Vec<OsString>,
    values: String,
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
        let invocation = self.invocation(release)?;
        let mut all = self.rendered.lock().unwrap_or_else(PoisonError::into_inner);
        let rendered = all.entry(invocation.clone()).or_default().clone();
        drop(all);
        rendered.get_or_init(|| self.run(invocation).map_err(|error| error.during("helm template"))).clone()
    }

    fn invocation(&self, release: &Release) -> Result<Invocation> {
        let values = values::resolve(release)?;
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
        Ok(Invocation { arguments, values: values.all.to_string() })
    }

    fn run(&self, Invocation { arguments, values }: Invocation) -> Result<Vec<Resource>> {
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
        resources.iter().map(Resource::copy).collect()
    }
}
