//! A function as a filter: a ResourceList or a plain stream in, the same form out.

use std::io;

use yaml::LazyStream;

use super::resources::Output;
use super::{Arguments, BuiltIn, Config, Resources};
use crate::krm::{LazyItems, Report, Resource, ResourceList, Result, Severity};

/// How a list is read. Both ways give the same output and the same findings.
#[derive(Clone, Copy, PartialEq)]
pub enum Lists {
    ItemByItem,
    Whole,
}

pub struct Filter<'f> {
    pub function: &'f BuiltIn,
    pub arguments: Arguments,
    /// Reads a file that the arguments name.
    pub read: &'f dyn Fn(&str) -> io::Result<Vec<u8>>,
    pub lists: Lists,
}

impl Filter<'_> {
    /// `send` is called once at most, when the outcome is known. It gives the resources back, so that a process
    /// which is about to end need not free them.
    pub fn run(
        self,
        input: Vec<u8>,
        report: &mut Report,
        send: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Option<Resources> {
        let mut text = report.check(LazyStream::cut(input).map_err(Into::into))?;
        if text.has_several_documents() {
            return Some(self.on_stream(Resources::in_text(text), report, send));
        }
        let items = if self.lists == Lists::ItemByItem { LazyItems::of(&text) } else { None };
        let (is_resource_list, resources) = match items {
            Some(items) => (items.is_resource_list(), Resources::in_items(items, self.function.spared)),
            None => {
                let stream = text.parse().map_err(|errors| *report = errors.into_iter().collect()).ok()?;
                (ResourceList::find(&stream).is_some(), Resources::in_stream(stream, self.function.spared))
            }
        };
        let resources = if is_resource_list {
            self.on_list(resources, report, send)
        } else {
            self.on_stream(resources, report, send)
        };
        if report.has_errors() {
            answer_failure(text, report, send);
        }
        Some(resources)
    }

    fn call(self, resources: &mut Resources, report: &mut Report) {
        let given = || Config::of(resources.function_config()?.map(Resource::new).transpose()?);
        if let Some(config) = report.check(self.arguments.into_config(given, self.read)) {
            (self.function.run)(&config, resources, report);
        }
    }

    fn on_stream(
        self,
        mut resources: Resources,
        report: &mut Report,
        send: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Resources {
        self.call(&mut resources, report);
        let faults = resources.take_faults();
        if faults.has_errors() {
            // A warning such as "matched nothing" may only be due to a document that could not be read.
            report.findings.retain(|finding| finding.severity() == Severity::Error);
            report.findings.splice(..0, faults.findings);
        }
        if !report.has_errors() {
            let outcome = resources.write_with(report, send);
            report.check(outcome);
        }
        resources
    }

    fn on_list(
        self,
        mut resources: Resources,
        report: &mut Report,
        send: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Resources {
        *report = Report::recording_edits();
        self.call(&mut resources, report);
        report.findings.splice(..0, resources.take_faults().findings);
        if !report.has_errors() {
            report.cap();
            let outcome = resources.write_with(report, send);
            report.check(outcome);
        }
        resources
    }
}

/// An orchestrator gets its own list back, with the errors as results. If the one document of the input cannot be
/// read, that is all there is to say.
fn answer_failure(mut text: LazyStream, report: &mut Report, send: &mut dyn FnMut(Output) -> Result<()>) {
    let stream = match text.parse() {
        Ok(stream) => stream,
        Err(errors) => return *report = errors.into_iter().collect(),
    };
    let Some(list) = ResourceList::find(&stream).cloned() else { return };
    let mut faults = Report::default();
    let Some((list, _)) = ResourceList::take_apart(stream, list, &mut faults) else {
        return *report = faults;
    };
    report.forget_edits();
    report.cap();
    let outcome = list.put_together(None, report).and_then(|whole| send(&|out| list.write(&whole, out)));
    report.check(outcome);
}
