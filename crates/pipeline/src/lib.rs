//! Runs a Kptfile's pipeline as kpt would: kweave's own functions and those of the kpt catalog in
//! this process, and others as programs or containers.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod catalog;
mod external;
mod image_name;
mod kptfile;
mod limits;
pub mod process;
#[cfg(unix)]
mod process_group;
mod returned;
mod stages;

pub use external::{Program, Response, in_block_style};
pub use kptfile::Pipeline;
use nephio::Input;
use sdk::{Arguments, BuiltIn, Config, Context, Finding, Host, Report, Resource, Result, Severity, path};
pub use stages::{Functions, render};
use yaml::{Document, Node, Value};

use self::catalog::StandIn;
use self::image_name::ImageName;

pub struct Runner<'a> {
    pub built_ins: &'a [BuiltIn],
    pub host: &'a Host,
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
        for (list, functions) in [("mutators", &pipeline.mutators), ("validators", &pipeline.validators)] {
            let nodes = kptfile.root().at(&["pipeline", list]).on(kptfile)?.into_iter().flat_map(Node::items);
            for (index, (function, node)) in functions.iter().zip(nodes).enumerate() {
                let step = Entry { kptfile, function, node, list, index };
                self.step(&step, resources, report).map_err(|error| step.place(error))?;
                if report.has_errors() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The config of each of the pipeline's mutators that is kweave's own function of this name. Paths
    /// are from the Kptfile's directory.
    pub fn configs_of(&self, name: &str, kptfile: &Resource, resources: &[Resource]) -> Result<Vec<Config>> {
        let (pipeline, list, mut configs) = (Pipeline::of(kptfile)?, "mutators", Vec::new());
        let nodes = kptfile.root().at(&["pipeline", list]).on(kptfile)?.into_iter().flat_map(Node::items);
        for (index, (function, node)) in pipeline.mutators.iter().zip(nodes).enumerate() {
            let found = self.built_in(function.program()?).filter(|(found, _)| found.name == name);
            let Some((built_in, words)) = found else { continue };
            let config = self.config_of(&Entry { kptfile, function, node, list, index }, resources)?;
            let arguments = Arguments::parse(built_in, words).map_err(|error| error.to_string())?;
            configs.push(arguments.into_config(|| Config::of(config), |file| self.host.read(file))?);
        }
        Ok(configs)
    }

    fn step(&self, step: &Entry, resources: &mut Vec<Resource>, report: &mut Report) -> Result<()> {
        let config = self.config_of(step, resources)?;
        if step.function.takes_everything() && !step.is_validator() {
            return self.call(step, config, resources, report);
        }
        let is_taken: Vec<_> = resources.iter().map(|resource| step.function.takes(resource)).collect();
        let mut taken = resources
            .iter()
            .zip(&is_taken)
            .filter(|(_, is_taken)| **is_taken)
            .map(|(resource, _)| resource.clone())
            .collect();
        self.call(step, config, &mut taken, report)?;
        if !step.is_validator() {
            // Each goes back where it was, so that new resources keep their order in their files.
            let (mut results, mut is_taken) = (taken.into_iter().peekable(), is_taken.into_iter());
            let put_back = |old: Resource| match is_taken.next() {
                Some(true) => results.next_if(|new| new.position() == old.position()),
                _ => Some(old),
            };
            *resources = std::mem::take(resources).into_iter().filter_map(put_back).collect();
            resources.extend(results);
        }
        Ok(())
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
        // kpt reads these as strings and sorts them.
        let mut pairs: Vec<_> = data
            .unique_entries()?
            .map(|entry| (entry.key, entry.value.text_even_if_null().map_or(entry.value.into(), Value::from)))
            .collect();
        pairs.sort_by_key(|(key, _)| *key);
        let fields = [
            ("apiVersion", "v1".into()),
            ("kind", "ConfigMap".into()),
            ("metadata", Value::mapping([("name", "function-input")])),
            ("data", Value::mapping(pairs)),
        ];
        Resource::new(Document::new(&Value::mapping(fields))?).map(Some)
    }

    fn call(
        &self,
        step: &Entry,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let program = step.function.program()?;
        if let Some((function, words)) = self.built_in(program) {
            let arguments = Arguments::parse(function, words).map_err(|error| {
                error.to_string().lines().next().unwrap_or_default().replace("error: ", "")
            })?;
            let mut own = report.branch();
            function.call(
                &arguments.into_config(|| Config::of(config), |file| self.host.read(file))?,
                resources,
                self.host,
                &mut own,
            );
            own.findings
                .into_iter()
                .for_each(|finding| report.add(finding.or_during(format!("kweave-{}", function.name))));
            return Ok(());
        }
        let Program::Image(image) = program else {
            return self.call_program(step, program, config, resources, report);
        };
        let image = ImageName::resolve(image, step.function.tag())?;
        let wants_container = self.host.override_of("containers") == Some(true) && !image.is_built_into_kpt();
        let Some(stand_in) = StandIn::find(&image).filter(|_| !wants_container) else {
            return self.call_program(step, Program::Image(&image.to_string()), config, resources, report);
        };
        if !image.is_built_into_kpt() {
            let note = format!("kweave stood in for {image}; --containers runs the image itself");
            report.add(Finding::new(Severity::Info, note));
        }
        let mut own = report.branch();
        let outcome = stand_in.run(config.as_ref(), step.kptfile, resources, self.host, &mut own);
        // A `configMap` is in no file of its own, so a finding about it belongs to the Kptfile's entry.
        let named = |finding: Finding| match finding.file() {
            Some(_) => finding,
            None => Finding::new(finding.severity(), finding.to_string()).during(&image),
        };
        own.findings.into_iter().for_each(|finding| report.add(step.place(named(finding))));
        outcome.map_err(named)
    }

    fn call_program(
        &self,
        step: &Entry,
        program: Program,
        config: Option<Resource>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let blame = |error: Finding| error.during(program.text());
        let response =
            program.call(resources, config.as_ref().map(Resource::document), Input::Yaml, self.host);
        let response =
            response.and_then(|response| response.passed(program.text(), report)).map_err(blame)?;
        if !step.is_validator() {
            *resources = response.into_package(resources).map_err(blame)?;
        }
        Ok(())
    }

    /// kweave's own function that `program` names, at any path or in any registry, and its arguments.
    pub fn built_in(&self, program: Program) -> Option<(&BuiltIn, Vec<String>)> {
        let mut words = match program {
            Program::Exec(line) => shlex::split(line).filter(|words| !words.is_empty())?,
            Program::Image(image) => vec![image.split('@').next()?.into()],
        };
        let first = words.remove(0);
        let name =
            path::file_name(&first).split(':').next()?.trim_end_matches(".exe").strip_prefix("kweave-")?;
        Some((self.built_ins.iter().find(|function| function.name == name)?, words))
    }
}

/// One entry of a pipeline.
struct Entry<'a> {
    kptfile: &'a Resource,
    function: &'a kptfile::Function,
    node: Node<'a>,
    /// `mutators` or `validators`.
    list: &'a str,
    index: usize,
}

impl Entry<'_> {
    fn is_validator(&self) -> bool {
        self.list == "validators"
    }

    /// Names this entry, unless the finding is about something else.
    fn place(&self, finding: Finding) -> Finding {
        finding.or_at(format!("pipeline.{}[{}]", self.list, self.index), self.node).on(self.kptfile)
    }
}
