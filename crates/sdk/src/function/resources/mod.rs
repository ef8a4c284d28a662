//! The resources that a function works on.
//!
//! They stay text for as long as the function asks for one at a time. Each is then parsed, edited and dropped
//! in turn, which takes a fraction of the time and memory.

mod items;
mod pieces;

use std::io::{self, Write};

use yaml::{Document, LazyStream, Piece, Stream, Words};

use super::{Host, Spared};
use crate::krm::{LazyItems, Manifests, Report, Resource, ResourceList, Result};

/// The resources of one run, whether they came in a ResourceList or in a plain stream.
///
/// Prefer [`edit`](Self::edit) and [`read`](Self::read) to [`all`](Self::all): they work on all cores, and hold
/// only a few resources in memory at once.
pub struct Resources {
    form: Form,
    /// Empty while the form is text.
    parsed: Vec<Resource>,
    /// What is wrong with the input itself; `None` until all of it has been read.
    faults: Option<Report>,
    spared: Option<Spared>,
    host: Host,
}

/// Where the resources are, or what they go back into.
enum Form {
    /// The caller takes them back as they are.
    Loose,
    StreamAsText(LazyStream),
    Stream(Manifests),
    ListAsText(Box<LazyItems>),
    List(Box<ResourceList>),
}

/// Edits a resource in place.
type Edit<'e> = &'e (dyn Fn(&mut Resource, &mut Report) + Sync);

/// Gives the output to a writer. Nothing can fail in it but the writing.
pub(super) type Output<'o> = &'o dyn Fn(&mut dyn Write) -> io::Result<()>;

/// A pass that changes nothing.
struct Reading<'r, T> {
    /// It may pass over the resources in which no key or value is one of these.
    words: Option<&'r Words>,
    /// Gets each document that is not a resource.
    other: &'r (dyn Fn(&Document, &mut Report) + Sync),
    visit: &'r (dyn Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync),
}

impl<T> Reading<'_, T> {
    fn may_matter(&self, piece: &Piece) -> bool {
        self.words.zip(piece.original_text()).is_none_or(|(words, text)| words.may_be_in(text))
    }

    fn visit(&self, resource: &Resource, report: &mut Report) -> Option<T> {
        let outcome = (self.visit)(resource, report);
        report.check(outcome).flatten()
    }
}

fn is_editable(resource: &Resource) -> bool {
    !resource.is_local() && !resource.identity().is_kptfile()
}

impl Resources {
    /// Puts what `edit` gives in each resource's place. `None` leaves the resource as it is, and an error is
    /// added to the report.
    ///
    /// It passes over Kptfiles, and over resources that are annotated `config.kubernetes.io/local-config`.
    /// `edit` runs on all cores, and may be called twice for a resource, so it should have no other effect.
    pub fn edit(
        &mut self,
        report: &mut Report,
        edit: impl Fn(&Resource, &mut Report) -> Result<Option<Resource>> + Sync + Send,
    ) {
        self.edit_in_place(report, &|resource, report| match edit(resource, report) {
            Ok(Some(edited)) => {
                *resource = edited;
                report.findings.extend(resource.take_refusal());
            }
            Ok(None) => {}
            Err(error) => report.add(error),
        });
    }

    /// What `visit` finds in each resource that [`edit`](Self::edit) would offer, in their order.
    pub fn read<T: Send>(
        &mut self,
        report: &mut Report,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        self.read_with_others(report, |_, _| {}, visit)
    }

    /// Adds a generated resource. If there is one of its kind, namespace and name, that gets its data instead,
    /// and keeps its file and its comments. So a second run changes nothing.
    pub fn put(&mut self, resource: Resource) -> Result<()> {
        let (new, all) = (resource.identity(), self.all());
        let is_same = |old: &&mut Resource| {
            old.is(new.group(), &new.kind)
                && (old.name(), &old.identity().namespace) == (&new.name, &new.namespace)
        };
        match all.iter_mut().find(is_same) {
            Some(old) => *old = old.with_data_of(&resource)?,
            None => all.push(resource),
        }
        Ok(())
    }

    /// All of them at once, local ones included, to add, remove, move or edit at will.
    pub fn all(&mut self) -> &mut Vec<Resource> {
        let (parsed, is_resource_list) = match &mut self.form {
            Form::StreamAsText(text) => (text.parse(), false),
            Form::ListAsText(items) => (items.list.to_stream().parse(), items.is_resource_list()),
            Form::Loose | Form::Stream(_) | Form::List(_) => return &mut self.parsed,
        };
        let mut faults = Report::default();
        (self.form, self.parsed) = match parsed {
            Ok(stream) => take_apart(stream, is_resource_list, &mut faults),
            Err(errors) => {
                faults = errors.into_iter().collect();
                (Form::Loose, Vec::new())
            }
        };
        self.faults = Some(faults);
        &mut self.parsed
    }
}

fn take_apart(stream: Stream, is_resource_list: bool, faults: &mut Report) -> (Form, Vec<Resource>) {
    let Some(list) = ResourceList::find(&stream).filter(|_| is_resource_list).cloned() else {
        let (manifests, resources) = Manifests::take_apart(stream, None, faults);
        return (Form::Stream(manifests), resources);
    };
    match ResourceList::take_apart(stream, list, faults) {
        Some((list, resources)) => (Form::List(Box::new(list)), resources),
        None => (Form::Loose, Vec::new()),
    }
}

#[doc(hidden)]
impl Resources {
    pub(super) fn loose(parsed: Vec<Resource>, spared: Option<Spared>, host: Host) -> Self {
        Self { form: Form::Loose, parsed, faults: None, spared, host }
    }

    pub(super) fn in_text(text: LazyStream) -> Self {
        Self { form: Form::StreamAsText(text), ..Self::loose(Vec::new(), None, Host::default()) }
    }

    /// `spared` counts only in a ResourceList, since the resources of a stream have no paths.
    pub(super) fn in_items(items: LazyItems, spared: Option<Spared>) -> Self {
        let host = Host { directory: items.directory().unwrap_or_default(), ..Host::default() };
        let spared = if items.is_resource_list() { spared } else { None };
        Self { form: Form::ListAsText(Box::new(items)), ..Self::loose(Vec::new(), spared, host) }
    }

    pub(super) fn in_stream(stream: Stream, spared: Option<Spared>) -> Self {
        let mut faults = Report::default();
        let (form, parsed) = take_apart(stream, true, &mut faults);
        let (directory, spared) = match &form {
            Form::List(list) => (list.directory.clone().unwrap_or_default(), spared),
            _ => (Default::default(), None),
        };
        Self {
            form,
            faults: Some(faults),
            ..Self::loose(parsed, spared, Host { directory, ..Host::default() })
        }
    }

    /// The world outside the resources, as far as the caller lets the function see it.
    pub fn host(&self) -> Host {
        self.host.clone()
    }

    /// What `visit` finds in each resource, local ones included. It need not see those in which no
    /// key or value is one of `words`.
    pub fn search<T: Send>(
        &mut self,
        words: &Words,
        report: &mut Report,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        let reading = Reading { words: Some(words), other: &|_, _| {}, visit: &visit };
        self.read_text(&reading, report)
            .unwrap_or_else(|| report.map(&*self.all(), &visit).into_iter().flatten().flatten().collect())
    }

    /// Like [`Resources::read`]. `other` sees each document of a stream that is not a resource.
    pub fn read_with_others<T: Send>(
        &mut self,
        report: &mut Report,
        other: impl Fn(&Document, &mut Report) + Sync,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        let if_editable = |resource: &Resource, report: &mut Report| {
            if is_editable(resource) { visit(resource, report) } else { Ok(None) }
        };
        if let Some(found) =
            self.read_text(&Reading { words: None, other: &other, visit: &if_editable }, report)
        {
            return found;
        }
        self.all();
        if let Form::Stream(manifests) = &self.form {
            manifests.other_documents().into_iter().for_each(|document| other(document, report));
        }
        let found = report.map(self.editable(), |resource, report| visit(resource, report));
        found.into_iter().flatten().flatten().collect()
    }

    /// `None` if the resources are parsed, or must be.
    fn read_text<T: Send>(&mut self, reading: &Reading<T>, report: &mut Report) -> Option<Vec<T>> {
        match &mut self.form {
            Form::StreamAsText(text) => Some(pieces::read(text, reading, report)),
            Form::ListAsText(list) => items::read(list, self.spared, reading, report),
            Form::Loose | Form::Stream(_) | Form::List(_) => None,
        }
    }

    fn edit_in_place(&mut self, report: &mut Report, edit: Edit) {
        let faults = match &mut self.form {
            Form::StreamAsText(text) => Some(pieces::edit(text, edit, report)),
            Form::ListAsText(list) => {
                items::edit(list, self.spared, edit, report).map(|()| Report::default())
            }
            Form::Loose | Form::Stream(_) | Form::List(_) => None,
        };
        if faults.is_some() {
            self.faults = faults;
            return;
        }
        report.map(self.editable(), |resource, report| {
            edit(resource, report);
            Ok(())
        });
    }

    /// All but those that the caller spares, local ones included, to edit in any order.
    pub fn unspared(&mut self) -> Vec<&mut Resource> {
        self.all();
        let spared = self.spared.map(|spared| (spared.among)(&self.parsed)).unwrap_or_default();
        let all = self.parsed.iter_mut().zip(spared.into_iter().chain(std::iter::repeat(false)));
        all.filter(|(_, is_spared)| !is_spared).map(|(resource, _)| resource).collect()
    }

    fn editable(&mut self) -> impl Iterator<Item = &mut Resource> {
        self.unspared().into_iter().filter(|resource| is_editable(resource))
    }

    pub(super) fn report_refusals(&mut self, report: &mut Report) {
        report.findings.extend(self.parsed.iter_mut().filter_map(Resource::take_refusal));
    }

    /// The input's own errors, whether or not the function has come across them.
    pub(super) fn take_faults(&mut self) -> Report {
        if self.faults.is_none() {
            self.edit_in_place(&mut Report::default(), &|_, _| {});
        }
        self.faults.take().unwrap_or_default()
    }

    /// The config that the orchestrator has sent along.
    pub(super) fn function_config(&self) -> Result<Option<Document>> {
        match &self.form {
            Form::ListAsText(items) if items.is_resource_list() => Ok(items.function_config()),
            Form::List(list) => list.function_config(),
            _ => Ok(None),
        }
    }

    /// Gives `send` the output, with the report as its results if it is a ResourceList.
    pub(super) fn write_with(
        &mut self,
        report: &Report,
        send: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let resources = std::mem::take(&mut self.parsed);
        match &self.form {
            Form::StreamAsText(text) => send(&|out| text.write(out)),
            Form::Stream(manifests) => {
                let assembled = manifests.put_together(resources)?;
                send(&|out| assembled.write(out))
            }
            Form::ListAsText(items) => {
                let shell = if items.is_resource_list() {
                    items.shell_with(report)?
                } else {
                    items.list.shell().clone()
                };
                send(&|out| items.write(&shell, out))
            }
            Form::List(list) => {
                let whole = list.put_together(Some(resources), report)?;
                send(&|out| list.write(&whole, out))
            }
            Form::Loose => Ok(()),
        }
    }
}
