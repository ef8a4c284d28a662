//! Calls a KRM function that is another program or a container.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use nephio::Input;
use sdk::{Finding, Host, Report, Resource, ResourceList, Result, Severity};
use yaml::{Document, Stream, Value};

use super::process::{self, Finished};
use super::returned::{self, AbsolutePaths};

#[derive(Clone, Copy)]
pub enum Program<'a> {
    /// A program and its arguments, split as a shell would split them.
    Exec(&'a str),
    Image(&'a str),
}

/// What a function that ran to its end gave back.
pub struct Response {
    items: Vec<Resource>,
    results: Vec<Finding>,
    finished: Finished,
    /// The secret values that it was given.
    secrets: Vec<String>,
}

impl<'a> Program<'a> {
    pub fn of(exec: Option<&'a str>, image: Option<&'a str>) -> Option<Self> {
        exec.map(Self::Exec).or(image.map(Self::Image))
    }

    pub fn text(self) -> &'a str {
        let (Self::Exec(text) | Self::Image(text)) = self;
        text
    }

    /// An error means that it crashed, hung or printed something other than a ResourceList.
    pub fn call(
        self,
        items: &[Resource],
        config: Option<&Document>,
        input: Input,
        host: &Host,
    ) -> Result<Response> {
        host.check_exec(self.text())?;
        let request = ResourceList::request(items, config)?;
        let finished = self.run(if input == Input::Json { as_json(request)? } else { request }, host)?;
        // A program may quote whatever it was given.
        let given = items.iter().map(Resource::document).chain(config);
        let secrets: Vec<_> = given.flat_map(sdk::secrets::values_of).collect();
        let mut response = Response::read(finished.hiding(&secrets))?;
        response.results = response.results.into_iter().map(|result| result.hiding(&secrets)).collect();
        Ok(Response { secrets, ..response })
    }

    fn run(self, input: Vec<u8>, host: &Host) -> std::result::Result<Finished, String> {
        match self {
            Self::Exec(line) => {
                let words = shlex::split(line).filter(|words| !words.is_empty());
                let words = words.ok_or_else(|| format!("{line:?} is not a command; close its quotes"))?;
                let mut command = host.command(&words[0]);
                command.args(&words[1..]);
                process::run(command, input)
            }
            Self::Image(image) => run_container(image, input),
        }
    }
}

/// One of kpt's environment variables, for which empty means unset.
pub(super) fn setting(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty())
}

fn as_json(request: Vec<u8>) -> Result<Vec<u8>> {
    let stream = Stream::parse(request).map_err(|errors| errors[0].to_string())?;
    Ok(stream.documents.iter().flat_map(|list| list.root().to_json().to_string().into_bytes()).collect())
}

/// A new resource with the same data and path, as the YAML that a person would write.
pub fn in_block_style(item: &Resource) -> Result<Resource> {
    let restyled = Resource::new(Document::new(&Value::from(item.root().to_json()))?)?;
    Ok(item.path().into_iter().fold(restyled, Resource::with_path))
}

fn engine() -> String {
    setting("KRM_FN_RUNTIME").or_else(|| setting("KPT_FN_RUNTIME")).unwrap_or("docker".into())
}

/// An error if no container can run here.
pub(super) fn check_engine() -> Result<()> {
    let (engine, search_path) = (engine(), std::env::var_os("PATH").unwrap_or_default());
    let file = format!("{engine}{}", std::env::consts::EXE_SUFFIX);
    let mut places = std::env::split_paths(&search_path).map(|directory| directory.join(&file));
    if engine.contains('/') || places.any(|place| process::is_executable(&place)) {
        return Ok(());
    }
    Err(format!("it needs a container, and {engine:?} is not on the PATH; install it, or name another engine in KRM_FN_RUNTIME").into())
}

/// It is confined as kpt confines a function.
fn run_container(image: &str, input: Vec<u8>) -> std::result::Result<Finished, String> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if image.starts_with('-') {
        return Err(format!("{image:?} is not an image reference"));
    }
    let engine = engine();
    let name = format!("kweave-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let mut command = Command::new(&engine);
    command.args([
        "run",
        "--rm",
        "-i",
        "--network=none",
        "--user=nobody",
        "--security-opt=no-new-privileges",
    ]);
    command.args(["--name", &name, image]);
    // Killing the engine's client leaves the container running.
    process::run_with_cleanup(command, input, &[&engine, "kill", &name]).inspect_err(|_| {
        _ = Command::new(&engine).args(["kill", &name]).stdout(Stdio::null()).stderr(Stdio::null()).status()
    })
}

impl Response {
    /// An error means that it crashed, or printed something other than a ResourceList.
    pub(super) fn read(finished: Finished) -> Result<Self> {
        let read = || {
            let stream = Stream::parse(finished.stdout.clone()).ok()?;
            let (list, mut report) = (ResourceList::find(&stream)?.clone(), Report::default());
            let (list, items) = ResourceList::take_apart(stream, list, &mut report)?;
            (list.holds_only_resources() && !report.has_errors()).then(|| (items, list.results()))
        };
        let has_error =
            |results: &[Finding]| results.iter().any(|result| result.severity() == Severity::Error);
        match read() {
            Some((items, results)) if finished.status.success() || has_error(&results) => {
                let is_json = finished.stdout.trim_ascii_start().starts_with(b"{");
                let items =
                    if is_json { items.iter().map(in_block_style).collect::<Result<_>>()? } else { items };
                Ok(Self { items, results, finished, secrets: Vec::new() })
            }
            _ if !finished.status.success() => Err(finished.describe_exit().into()),
            _ => Err(finished.explain("it printed something other than a ResourceList of resources").into()),
        }
    }

    /// Passes its results on. As under kpt, only the exit code decides whether it failed.
    pub(super) fn passed(self, activity: &str, report: &mut Report) -> Result<Self> {
        let failure = self.failure();
        self.pass_on_results(
            activity,
            if failure.is_some() { Severity::Error } else { Severity::Warning },
            report,
        );
        failure.map_or(Ok(self), Err)
    }

    /// Puts its results into the report, with their places. Errors become `errors_become`.
    pub fn pass_on_results(&self, activity: &str, errors_become: Severity, report: &mut Report) {
        for result in &self.results {
            let mut result = result.clone().during(activity);
            if result.severity() == Severity::Error {
                result.set_severity(errors_become);
            }
            report.add(result);
        }
    }

    /// Its error results, as one error. Warnings go into the report.
    pub fn check(&self, activity: &str, report: &mut Report) -> Result<()> {
        let of = |severity| self.results.iter().filter(move |result| result.severity() == severity);
        of(Severity::Warning).for_each(|warning| report.add(warning.clone().during(activity)));
        let errors: Vec<_> = of(Severity::Error).map(Finding::to_string).collect();
        if errors.is_empty() { Ok(()) } else { Err(self.finished.explain(&errors.join("; ")).into()) }
    }

    /// The error of a program that exited with a failure.
    pub fn failure(&self) -> Option<Finding> {
        (!self.finished.status.success()).then(|| self.finished.describe_exit().into())
    }

    pub fn without(mut self, is_unwanted: impl Fn(&Resource) -> bool) -> Self {
        self.items.retain(|item| !is_unwanted(item));
        self
    }

    /// The returned items. One that was `sent` keeps its own text, with only what differs changed,
    /// so a function that drops comments or reformats does no harm.
    pub fn into_items(self, sent: &[Resource]) -> Result<Vec<Resource>> {
        self.reconciled(sent, AbsolutePaths::Refused)
    }

    /// Like [`Response::into_items`], for a function of a Kptfile's pipeline.
    pub(super) fn into_package(self, sent: &[Resource]) -> Result<Vec<Resource>> {
        self.reconciled(sent, AbsolutePaths::StartAtPackage)
    }

    fn reconciled(self, sent: &[Resource], absolute_paths: AbsolutePaths) -> Result<Vec<Resource>> {
        let blame = |fault: &str| Finding::error(self.finished.explain(fault));
        returned::with_secrets_marked(
            returned::reconcile(&self.items, sent, absolute_paths, blame)?,
            sent,
            &self.secrets,
        )
    }
}
