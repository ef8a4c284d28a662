//! Calls a KRM function that is another program or a container.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use nephio::Input;
use sdk::{Finding, Host, Report, Resource, ResourceList, Result, Severity, path};
use yaml::{Document, Stream, Value};

use super::process::{self, Finished};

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
                Ok(Response { items, results, finished })
            }
            _ if !finished.status.success() => Err(finished.describe_exit().into()),
            _ => Err(finished.explain("it printed something other than a ResourceList of resources").into()),
        }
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

fn as_json(request: Vec<u8>) -> Result<Vec<u8>> {
    let stream = Stream::parse(request).map_err(|errors| errors[0].to_string())?;
    Ok(stream.documents.iter().flat_map(|list| list.root().to_json().to_string().into_bytes()).collect())
}

/// A new resource with the same data and path, as the YAML that a person would write.
pub fn in_block_style(item: &Resource) -> Result<Resource> {
    let restyled = Resource::new(Document::new(&Value::from(item.root().to_json()))?)?;
    Ok(item.path().into_iter().fold(restyled, Resource::with_path))
}

/// With the engine that `KPT_FN_RUNTIME` names, and confined as kpt confines a function.
fn run_container(image: &str, input: Vec<u8>) -> std::result::Result<Finished, String> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if image.starts_with('-') {
        return Err(format!("{image:?} is not an image reference"));
    }
    let engine = std::env::var("KPT_FN_RUNTIME").unwrap_or("docker".into());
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
        let fault = |fault: &str| Finding::error(self.finished.explain(fault));
        if self.items.is_empty() && !sent.is_empty() {
            return Err(fault("it returned no items, which would delete every resource"));
        }
        let mut unclaimed: Vec<_> = sent.iter().map(Some).collect();
        let by_place: HashMap<_, _> =
            sent.iter().enumerate().map(|(id, item)| ((item.path(), item.identity()), id)).collect();
        let keeps_comments = self.items.iter().any(|item| item.document().has_comments());
        let mut items = Vec::with_capacity(self.items.len());
        for item in &self.items {
            let refusal = |why| fault(&format!("it may not write {} there: {why}", item.identity()));
            ResourceList::paths_of(item)
                .try_for_each(|file| path::confined(file).map(drop))
                .map_err(refusal)?;
            let is_in_place = |&id: &usize| {
                sent.get(id).is_some_and(|sent| item.path().is_none_or(|file| sent.path() == Some(file)))
            };
            let file = file_of(item);
            let id = by_place
                .get(&(file.as_deref().ok(), item.identity()))
                .copied()
                .or(ResourceList::id_of(item).filter(is_in_place));
            let (copy, original) = (item.copy()?, id.and_then(|id| unclaimed[id].take()));
            items.push(match original {
                Some(original) => updated(original, &copy, keeps_comments)?,
                None => copy.with_path(file.map_err(refusal)?),
            });
        }
        Ok(items)
    }
}

/// A missing comment was removed on purpose only if the program `keeps_comments` elsewhere.
fn updated(original: &Resource, returned: &Resource, keeps_comments: bool) -> Result<Resource> {
    let updated = original.with_data_of(returned)?;
    if !keeps_comments || updated.is_encrypted() {
        return Ok(updated);
    }
    updated.with_edited_document(updated.document().with_comments_of(returned.document())?)
}

/// The file that a new item asks for, or the one that kpt would give it.
fn file_of(item: &Resource) -> std::result::Result<String, String> {
    let identity = item.identity();
    let default = || {
        path::join(&identity.namespace, &format!("{}_{}.yaml", identity.kind.to_lowercase(), identity.name))
    };
    path::resource_file(&item.path().map_or_else(default, Into::into))
}
