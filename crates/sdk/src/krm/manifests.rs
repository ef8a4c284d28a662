//! A stream or file of manifests: takes its resources out, and puts them back where they were.

use std::io::{self, Write};
use std::iter::Peekable;
use std::sync::Arc;

use yaml::{Change, Document, Envelope, Format, Stream, StreamWriter, Value, parallel};

use super::resource::{Head, Origin, State};
use super::{Finding, Report, Resource, Result};

/// Everything about a stream but its resources.
pub struct Manifests {
    format: Format,
    parts: Vec<Part>,
    resource_count: usize,
}

pub(super) enum Part {
    Resource(Envelope),
    /// A document that is not a resource. It passes through.
    Other(Document),
    List(Box<List>),
}

/// A `List` or `ResourceList`.
pub(super) struct List {
    pub original: Document,
    /// What the members go back into.
    pub container: Document,
    pub parts: Vec<Part>,
}

/// Resources by their slots, taken out one by one as their places come by.
pub(super) struct Slots {
    resources: Peekable<std::vec::IntoIter<Resource>>,
    next_slot: u32,
}

impl Slots {
    /// Also gives the resources that have no place yet.
    pub fn new(count: usize, mut resources: Vec<Resource>) -> (Self, Vec<Resource>) {
        let mut is_taken = vec![false; count];
        let takes_slot = |resource: &Resource, is_taken: &mut [bool]| {
            let slot = resource.origin.and_then(|origin| is_taken.get_mut(origin.slot as usize));
            slot.is_some_and(|is_taken| !std::mem::replace(is_taken, true))
        };
        let new = resources.extract_if(.., |resource| !takes_slot(resource, &mut is_taken)).collect();
        resources.sort_unstable_by_key(|resource| resource.origin.map(|origin| origin.slot));
        (Self { resources: resources.into_iter().peekable(), next_slot: 0 }, new)
    }

    fn next(&mut self) -> Option<Resource> {
        let slot = self.next_slot;
        self.next_slot += 1;
        self.resources.next_if(|resource| resource.origin.is_some_and(|origin| origin.slot == slot))
    }
}

/// The parts of some documents, and their resources in order.
pub(super) fn take_apart(documents: Vec<Document>, report: &mut Report) -> (Vec<Part>, Vec<Resource>) {
    let (mut parts, mut resources) =
        (Vec::with_capacity(documents.len()), Vec::with_capacity(documents.len()));
    let heads = parallel::map(&documents, Head::of_document);
    for (document, head) in documents.into_iter().zip(heads) {
        let Some(head) = report.check(head.map_err(Finding::from)).flatten() else {
            parts.push(Part::Other(document));
            continue;
        };
        let resource = Resource::with_head(document, head);
        if !is_list(&resource) {
            parts.push(Part::Resource(resource.document().envelope()));
            resources.push(resource);
        } else if let Some((list, members)) = List::take_apart(resource.document().clone(), report) {
            parts.push(Part::List(Box::new(list)));
            resources.extend(members);
        }
    }
    (parts, resources)
}

impl Resource {
    /// A document of a plain stream, if it is one resource and nothing is wrong with it.
    pub(crate) fn alone(document: Document) -> Option<Self> {
        let head = Head::of_document(&document).ok()??;
        let mut resource = Self::with_head(document, head);
        resource.origin = Some(Origin { slot: 0, index: 0, is_item: false, state: State::Untouched });
        (!is_list(&resource)).then_some(resource)
    }

    /// Whether its document has the markers that it was read with.
    pub(crate) fn is_edited_in_place(&self) -> bool {
        self.origin.is_some_and(|origin| origin.state == State::Edited)
    }
}

/// `List`, or a typed one such as `RoleList` whose items are all resources.
fn is_list(resource: &Resource) -> bool {
    let kind = &resource.identity().kind;
    let items = || resource.root().get("items").ok().flatten().filter(|items| items.is_sequence());
    let is_resource = |item: yaml::Node| matches!(item.get("kind"), Ok(Some(_)));
    kind.ends_with("List")
        && items()
            .is_some_and(|items| kind == "List" || (!items.is_empty() && items.items().all(is_resource)))
}

impl List {
    pub fn take_apart(original: Document, report: &mut Report) -> Option<(Self, Vec<Resource>)> {
        let (container, members) = report.check(original.members("items").map_err(Finding::from))?;
        let (parts, resources) = take_apart(members, report);
        Some((Self { original, container, parts }, resources))
    }

    /// The members as they are now, and whether any has changed.
    pub fn members(&self, slots: &mut Slots) -> Result<(Vec<Document>, bool)> {
        let (mut members, mut has_changed) = (Vec::with_capacity(self.parts.len()), false);
        for part in &self.parts {
            let (member, is_same) = match part {
                Part::Other(document) => (Some(document.clone()), true),
                Part::Resource(_) => {
                    let resource = slots.next();
                    (
                        resource.as_ref().map(|found| found.document().clone()),
                        resource.is_some_and(|found| found.is_untouched()),
                    )
                }
                Part::List(list) => {
                    let document = list.put_together(slots, &[])?;
                    (document.clone(), document.is_some_and(|document| document == list.original))
                }
            };
            members.extend(member);
            has_changed |= !is_same;
        }
        Ok((members, has_changed))
    }

    /// `None` if it has lost all its members.
    fn put_together(&self, slots: &mut Slots, new: &[Resource]) -> Result<Option<Document>> {
        let (mut members, has_changed) = self.members(slots)?;
        members.extend(new.iter().map(|resource| resource.document().clone()));
        if !has_changed && new.is_empty() {
            return Ok(Some(self.original.clone()));
        }
        let change = Change::Members(&members).at(&["items"]);
        Ok((!members.is_empty()).then(|| self.container.apply(&change)).transpose()?)
    }
}

/// A document of the output.
enum Output<'a> {
    Kept(Document),
    Replaced(&'a Envelope, Document),
    New(Document),
    Dropped,
}

/// A stream that is ready to be written: nothing can fail any more but the writing.
pub struct Assembled<'a> {
    format: Format,
    documents: Vec<Output<'a>>,
}

impl Manifests {
    /// For a file that does not exist yet.
    pub fn empty(path: &str) -> Self {
        let format = if path.ends_with(".json") { Format::JSON } else { Format::YAML };
        Self { format, parts: Vec::new(), resource_count: 0 }
    }

    /// `path` is the file that the stream was read from, if any.
    pub fn take_apart(stream: Stream, path: Option<&Arc<str>>, report: &mut Report) -> (Self, Vec<Resource>) {
        let (parts, mut resources) = take_apart(stream.documents, report);
        for (slot, resource) in (0..).zip(&mut resources) {
            resource.origin = Some(Origin { slot, index: slot, is_item: false, state: State::Untouched });
            resource.path = path.cloned();
        }
        (Self { format: stream.format, parts, resource_count: resources.len() }, resources)
    }

    /// The bytes that it was read from.
    pub fn original(&self) -> Vec<u8> {
        let mut texts = self.parts.iter().map(|part| match part {
            Part::Resource(envelope) => envelope.text(),
            Part::Other(document) => document.text(),
            Part::List(list) => list.original.text(),
        });
        StreamWriter::to_bytes(self.format, |writer| texts.try_for_each(|text| writer.write(text)))
    }

    pub fn resource_count(&self) -> usize {
        self.resource_count
    }

    /// The documents and list items that are not resources.
    pub fn other_documents(&self) -> Vec<&Document> {
        fn among(parts: &[Part]) -> Vec<&Document> {
            let own = parts.iter().map(|part| match part {
                Part::Resource(_) => Vec::new(),
                Part::Other(document) => vec![document],
                Part::List(list) => among(&list.parts),
            });
            own.flatten().collect()
        }
        among(&self.parts)
    }

    /// Whether it holds data besides resources.
    pub fn has_other_data(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Other(document) if !document.root().is_null()))
    }

    /// The stream with `resources` in the places that they were read from, and new ones last.
    pub fn put_together(&self, resources: Vec<Resource>) -> Result<Assembled<'_>> {
        let (mut slots, mut new) = Slots::new(self.resource_count, resources);
        let mut documents = Vec::with_capacity(self.parts.len() + new.len());
        let is_one_json_value = self.format.is_json && self.parts.len() <= 1;
        for part in &self.parts {
            documents.push(match part {
                Part::Other(document) => Output::Kept(document.clone()),
                Part::List(list) => {
                    let appended = if is_one_json_value { std::mem::take(&mut new) } else { Vec::new() };
                    list.put_together(&mut slots, &appended)?.map_or(Output::Dropped, Output::Kept)
                }
                Part::Resource(envelope) => match slots.next() {
                    Some(resource)
                        if resource.origin.is_some_and(|origin| origin.state == State::Replaced) =>
                    {
                        Output::Replaced(envelope, resource.document().clone())
                    }
                    Some(resource) => Output::Kept(resource.document().clone()),
                    None => Output::Dropped,
                },
            });
        }
        documents.extend(new.iter().map(|resource| Output::New(resource.document().clone())));

        let written: Vec<_> =
            documents.iter().filter(|_| is_one_json_value).filter_map(Output::document).collect();
        if written.len() > 1 {
            // Two JSON values in a row are no longer JSON.
            let items = Value::sequence(written.iter().map(|document| document.root()));
            let list =
                Value::mapping([("apiVersion", "v1".into()), ("kind", "List".into()), ("items", items)]);
            documents = vec![Output::New(Document::new_json(&list)?)];
        }
        Ok(Assembled { format: self.format, documents })
    }
}

impl Output<'_> {
    fn document(&self) -> Option<&Document> {
        match self {
            Self::Kept(document) | Self::Replaced(_, document) | Self::New(document) => Some(document),
            Self::Dropped => None,
        }
    }
}

impl Assembled<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_documents(&mut StreamWriter::new(out, self.format)?)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        StreamWriter::to_bytes(self.format, |writer| self.write_documents(writer))
    }

    fn write_documents(&self, writer: &mut StreamWriter) -> io::Result<()> {
        let mut is_next = true;
        for output in &self.documents {
            match output {
                Output::Kept(document) => writer.keep(document, is_next)?,
                Output::Replaced(envelope, document) => writer.replace(envelope, document, is_next)?,
                Output::New(document) => writer.append(document)?,
                Output::Dropped => {}
            }
            is_next = !matches!(output, Output::Dropped);
        }
        Ok(())
    }
}
