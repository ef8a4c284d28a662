//! Runs a Kptfile's pipeline as kpt would: kweave's own functions and those of the kpt catalog in
//! this process, and others as programs or containers.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod call;
mod catalog;
mod external;
mod image_name;
mod kptfile;
mod limits;
pub mod process;
#[cfg_attr(windows, path = "job_object.rs")]
mod process_group;
mod results;
mod returned;
mod stages;

pub use external::{Program, Response, in_block_style};
pub use kptfile::{Function, Pipeline, Selector};
pub use results::Results;
use sdk::{Arguments, BuiltIn, Config, Context, Finding, Host, Report, Resource, Result, path};
pub use stages::{Functions, render};
use yaml::{Document, Node, Value};

pub struct Runner<'a> {
    pub built_ins: &'a [BuiltIn],
    pub host: &'a Host,
    /// Where each function's results are kept, if anybody wants them.
    pub results: Option<&'a Results>,
}

/// Runs `work` on those of `resources` that are below `directory`, with their paths spelt from it.
pub fn within<T>(
    directory: &str,
    resources: &mut Vec<Resource>,
    report: &mut Report,
    work: impl FnOnce(&mut Vec<Resource>, &mut Report) -> Result<T>,
) -> Result<T> {
    if directory.is_empty() {
        return work(resources, report);
    }
    let mut inside = Vec::new();
    for resource in std::mem::take(resources) {
        match resource.path().and_then(|file| path::below(directory, file)) {
            Some(file) => inside.push(resource.clone().with_path(file)),
            None => resources.push(resource),
        }
    }
    let mut own = report.branch();
    let outcome = work(&mut inside, &mut own).map_err(|error| error.below(directory));
    own.findings.into_iter().for_each(|finding| report.add(finding.below(directory)));
    resources.extend(inside.into_iter().map(|resource| {
        let file = path::join(directory, resource.file());
        resource.with_path(file)
    }));
    outcome
}

impl Runner<'_> {
    /// Paths are from the Kptfile's directory. It stops at the first function that fails, whose
    /// errors are then in the report or the result.
    pub fn run(&self, kptfile: &Resource, resources: &mut Vec<Resource>, report: &mut Report) -> Result<()> {
        let pipeline = Pipeline::of(kptfile)?;
        if !self.can_run(kptfile, &pipeline, report)? {
            return Ok(());
        }
        for entry in Entry::all(kptfile, &pipeline)? {
            self.step(&entry, resources, report).map_err(|error| entry.place(error))?;
            if report.has_errors() {
                break;
            }
        }
        Ok(())
    }

    /// Adds an error for every function of the pipeline that cannot run here, and not only for the first.
    fn can_run(&self, kptfile: &Resource, pipeline: &Pipeline, report: &mut Report) -> Result<bool> {
        let count = report.findings.len();
        for entry in Entry::all(kptfile, pipeline)? {
            report.check(self.check_can_run(entry.function).map_err(|error| entry.place(error)));
        }
        Ok(report.findings.len() == count)
    }

    /// The config of each of the pipeline's mutators that is kweave's own function of this name. Paths
    /// are from the Kptfile's directory.
    pub fn configs_of(&self, name: &str, kptfile: &Resource, resources: &[Resource]) -> Result<Vec<Config>> {
        let (pipeline, mut configs) = (Pipeline::of(kptfile)?, Vec::new());
        for entry in Entry::all(kptfile, &pipeline)?.iter().filter(|entry| !entry.is_validator()) {
            let found = self.built_in(entry.function.program()?).filter(|(found, _)| found.name() == name);
            let Some((built_in, words)) = found else { continue };
            let config = self.config_of(entry, resources)?;
            let arguments = Arguments::parse(built_in, words).map_err(|error| error.to_string())?;
            configs.push(arguments.into_config(|| Config::of(config), |file| self.host.read(file))?);
        }
        Ok(configs)
    }

    fn step(&self, step: &Entry, resources: &mut Vec<Resource>, report: &mut Report) -> Result<()> {
        let config = self.config_of(step, resources)?;
        let call = |taken: &mut Vec<Resource>| self.call(step.function, Some(step), config, taken, report);
        if step.is_validator() {
            step.function.on_selected(&mut resources.clone(), call)
        } else {
            step.function.on_selected(resources, call)
        }
    }

    /// A config file is an item too, and an earlier function may have changed it.
    fn config_of(&self, step: &Entry, resources: &[Resource]) -> Result<Option<Resource>> {
        if let Some(file) = step.function.config_path() {
            let file = path::confined(file)?;
            let items = resources.iter().filter(|resource| resource.path() == Some(&file));
            let mut found: Vec<_> = items.cloned().collect();
            if found.is_empty() {
                found = Config::read(&file, |file| self.host.read(file))?;
            }
            if found.len() > 1 && self.holds_a_list(&file) {
                let items = Value::sequence(found.iter().map(Resource::root));
                let list = [("apiVersion", "v1".into()), ("kind", "List".into()), ("items", items)];
                return Ok(Some(Resource::new(Document::new(&Value::mapping(list))?)?.with_path(file)));
            }
            if found.len() > 1 {
                let count = found.len();
                return Err(
                    format!("{file} holds {count} documents; give the config a file of its own").into()
                );
            }
            return Ok(found.pop());
        }
        let Some(data) = step.node.get("configMap")? else { return Ok(None) };
        if data.is_empty() {
            return Ok(None);
        }
        // kpt reads these as strings.
        let pairs = data.unique_entries()?;
        config_map(pairs.map(|entry| {
            (entry.key, entry.value.text_even_if_null().map_or(entry.value.into(), Value::from))
        }))
        .map(Some)
    }

    /// Whether the file's resources are the items of one List.
    fn holds_a_list(&self, file: &str) -> bool {
        let documents = Config::read(file, |file| self.host.read(file)).unwrap_or_default();
        matches!(&documents[..], [only] if only.identity().kind == "List")
    }
}

/// The config that kpt makes of keys and values, which it sorts.
pub fn config_map<'a>(pairs: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Result<Resource> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|(key, _)| *key);
    let fields = [
        ("apiVersion", "v1".into()),
        ("kind", "ConfigMap".into()),
        ("metadata", Value::mapping([("name", "function-input")])),
        ("data", Value::mapping(pairs)),
    ];
    Resource::new(Document::new(&Value::mapping(fields))?)
}

/// One entry of a pipeline.
struct Entry<'a> {
    kptfile: &'a Resource,
    function: &'a Function,
    node: Node<'a>,
    /// `mutators` or `validators`.
    list: &'a str,
    index: usize,
}

impl<'a> Entry<'a> {
    /// In the order in which they run.
    fn all(kptfile: &'a Resource, pipeline: &'a Pipeline) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        for (list, functions) in [("mutators", &pipeline.mutators), ("validators", &pipeline.validators)] {
            let nodes = kptfile.root().at(&["pipeline", list]).on(kptfile)?.into_iter().flat_map(Node::items);
            let numbered = functions.iter().zip(nodes).enumerate();
            entries.extend(numbered.map(|(index, (function, node))| Self {
                kptfile,
                function,
                node,
                list,
                index,
            }));
        }
        Ok(entries)
    }

    fn is_validator(&self) -> bool {
        self.list == "validators"
    }

    /// Names this entry, unless the finding is about something else.
    fn place(&self, finding: Finding) -> Finding {
        finding.or_at(format!("pipeline.{}[{}]", self.list, self.index), self.node).on(self.kptfile)
    }
}
