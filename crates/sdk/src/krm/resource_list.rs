//! The ResourceList that orchestrators exchange with a function.

use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use yaml::{Change, Digest, Document, Format, Node, Stream, StreamWriter, Value, parallel};

use super::annotations::{ID, INDEX, LEGACY_ID, LEGACY_INDEX, LEGACY_PATH, PACKAGE_PATH, PATH};
use super::manifests::{List, Part, Slots};
use super::resource::{Head, Origin, State};
use super::{Finding, Report, Resource, Result, path};

const API_VERSION: &str = "config.kubernetes.io/v1";

pub struct ResourceList {
    /// The whole input. All but the list are empty documents.
    stream: Stream,
    list: List,
    resource_count: usize,
    /// The root's place on disk, which only `kpt fn render` tells.
    pub directory: Option<PathBuf>,
}

/// Where the orchestrator says that an item is.
#[derive(Clone, Copy)]
pub(super) struct Marks<'a> {
    pub package: Option<&'a str>,
    path: Option<&'a str>,
    index: Option<u32>,
}

impl<'a> Marks<'a> {
    pub fn of(item: Node<'a>) -> Self {
        let annotations = item
            .get_each(["metadata"])
            .ok()
            .and_then(|[metadata]| metadata?.get_each(["annotations"]).ok()?[0]);
        // Most often one pass finds them all. After a key that is written twice, the others still count.
        const KEYS: [&str; 5] = [INDEX, LEGACY_INDEX, PACKAGE_PATH, PATH, LEGACY_PATH];
        let each =
            |found: Node<'a>| found.get_each(KEYS).unwrap_or_else(|_| KEYS.map(|key| found.get(key).ok()?));
        let [index, legacy_index, package, path, legacy_path] =
            annotations.map(each).unwrap_or_default().map(|node| node?.text());
        Self {
            package,
            path: path.or(legacy_path),
            index: index.or(legacy_index).and_then(|index| index.parse().ok()),
        }
    }

    /// The resource as an item at this place. `root` is the directory that holds every item's package.
    pub fn place(self, mut resource: Resource, slot: u32, root: Option<&str>) -> Resource {
        resource.origin =
            Some(Origin { slot, index: self.index.unwrap_or(0), is_item: true, state: State::Untouched });
        let package = self.package.zip(root).map_or("", |(package, root)| &package[root.len()..]);
        match self.path {
            Some(file) => resource.with_path(path::clean(&path::join(package, file))),
            None => resource,
        }
    }
}

impl ResourceList {
    /// The stream's ResourceList, if that is all it holds.
    pub fn find(stream: &Stream) -> Option<&Document> {
        let mut content = stream.documents.iter().filter(|document| !document.root().is_null());
        // Every version that the KRM function specification has had is read in the same way.
        let is_list = |document: &&Document| {
            let head = Head::of_document(document).ok().flatten();
            head.is_some_and(|head| head.identity.is("config.kubernetes.io", "ResourceList"))
        };
        content.next().filter(|_| content.next().is_none()).filter(is_list)
    }

    /// `original` is what [`ResourceList::find`] gave. Paths become relative to the root, which
    /// under `kpt fn render` is the directory that holds every item's package.
    pub fn take_apart(
        stream: Stream,
        original: Document,
        report: &mut Report,
    ) -> Option<(Self, Vec<Resource>)> {
        let items = report.check(original.root().get("items").map_err(Finding::from))?;
        if let Some(items) = items.filter(|items| !items.is_sequence() && !items.is_null()) {
            report.add(
                items.error(format!("the ResourceList's items are {}, not a list", items.describe())).into(),
            );
            return None;
        }
        let (list, resources) = List::take_apart(original, report)?;

        let items = list.container.root().get("items").ok().flatten().into_iter().flat_map(Node::items);
        let marks = parallel::map(items, Marks::of);
        let marks = list
            .parts
            .iter()
            .zip(marks)
            .flat_map(|(part, marks)| std::iter::repeat_n(marks, part.resource_count()));
        let marks: Vec<_> = marks.collect();
        let root = marks.iter().filter_map(|marks| marks.package).reduce(common_directory).map(str::to_owned);

        let place = |((slot, resource), marks): ((u32, Resource), Marks)| {
            marks.place(resource, slot, root.as_deref())
        };
        let mut resources: Vec<_> = (0..).zip(resources).zip(marks).map(place).collect();
        super::kustomize::mark_patches(&mut resources, Vec::new());
        let directory = root.map(|root| PathBuf::from(root + "/"));
        Some((Self { stream, resource_count: resources.len(), list, directory }, resources))
    }

    pub fn function_config(&self) -> Result<Option<Document>> {
        let config = self.list.container.root().get("functionConfig")?.filter(|config| !config.is_empty());
        Ok(config.map(|config| self.list.container.part(config)))
    }

    /// The list with `resources` as its items, or without any with its original ones, and with
    /// the findings added to its results.
    pub fn put_together(&self, resources: Option<Vec<Resource>>, report: &Report) -> Result<Document> {
        let members = resources.map(|resources| self.members(resources)).transpose()?.flatten();
        let container = if members.is_some() { &self.list.container } else { &self.list.original };
        let items = members.as_deref().map(|members| ("items".into(), Change::Members(members)));
        let results = add_results(container.root().get("results")?, &report.findings)?
            .map(|change| ("results".into(), change));
        match Change::any_entries(items.into_iter().chain(results).collect()) {
            Some(change) => Ok(container.apply(&change)?),
            None => Ok(container.clone()),
        }
    }

    /// `None` if nothing has changed.
    fn members(&self, resources: Vec<Resource>) -> Result<Option<Vec<Document>>> {
        let new_files: HashSet<_> =
            resources.iter().filter(|new| new.origin.is_none()).filter_map(Resource::path).collect();
        let mut next_index: HashMap<String, usize> = HashMap::default();
        for (file, index) in resources.iter().filter_map(|old| old.path().zip(old.index())) {
            if new_files.contains(file) {
                let next = next_index.entry(file.into()).or_default();
                *next = (*next).max(index + 1);
            }
        }
        let (mut slots, new) = Slots::new(self.resource_count, resources);
        let (mut members, has_changed) = self.list.members(&mut slots)?;
        let numbered = new.iter().map(|resource| {
            let next = next_index.entry(resource.file().into()).or_default();
            (resource, std::mem::replace(next, *next + 1))
        });
        for marked in parallel::map(numbered, |(resource, index)| with_place(resource, index, None)) {
            members.push(marked?.document().clone());
        }
        Ok((has_changed || !new.is_empty()).then_some(members))
    }

    /// Writes the input with `list`, from [`ResourceList::put_together`], in the old list's place.
    pub fn write(&self, list: &Document, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = StreamWriter::new(out, self.stream.format)?;
        let current = |document| if document == &self.list.original { list } else { document };
        self.stream.documents.iter().try_for_each(|document| writer.keep(current(document), true))
    }

    /// The input for another function. Each item carries its number in `items` as its ID.
    pub fn request(items: &[Resource], config: Option<&Document>) -> Result<Vec<u8>> {
        let mut next_index: HashMap<_, usize> = HashMap::default();
        let mut members = Vec::with_capacity(items.len());
        for (id, item) in items.iter().enumerate() {
            let next = next_index.entry(item.path()).or_default();
            members.push(
                with_place(&item.copy()?, std::mem::replace(next, *next + 1), Some(id))?.document().clone(),
            );
        }
        let placeholder = if members.is_empty() { vec![] } else { vec!["item"] };
        let list = Document::new(&Value::present([
            ("apiVersion", Some(API_VERSION.into())),
            ("kind", Some("ResourceList".into())),
            ("items", Some(Value::sequence(placeholder))),
            ("functionConfig", config.map(|config| config.root().into())),
        ]))?;
        let list = list.apply(&Change::Members(&members).at(&["items"]))?;
        Ok(StreamWriter::to_bytes(Format::YAML, |writer| writer.keep(&list, true)))
    }

    /// The ID that [`ResourceList::request`] gave an item, if it still has it.
    pub fn id_of(item: &Resource) -> Option<usize> {
        [ID, LEGACY_ID].iter().find_map(|key| item.annotation(key).ok()??.parse().ok())
    }

    /// The files that another function's item asks for, exactly as it spelt them.
    pub fn paths_of(item: &Resource) -> impl Iterator<Item = &str> {
        [PATH, LEGACY_PATH].into_iter().filter_map(|key| item.annotation(key).ok()?)
    }

    /// Whether every item was a resource.
    pub fn holds_only_resources(&self) -> bool {
        !self.list.parts.iter().any(|part| matches!(part, Part::Other(_)))
    }

    /// The results that another function gave.
    pub fn results(&self) -> Vec<Finding> {
        let results =
            self.list.original.root().get("results").ok().flatten().into_iter().flat_map(Node::items);
        results.map(Finding::of_result).collect()
    }
}

impl Part {
    fn resource_count(&self) -> usize {
        match self {
            Self::Resource(_) => 1,
            Self::Other(_) => 0,
            Self::List(list) => list.parts.iter().map(Self::resource_count).sum(),
        }
    }
}

pub(super) fn common_directory<'a>(first: &'a str, second: &'a str) -> &'a str {
    let mut candidates = std::iter::once(first).chain(path::ancestors(first));
    candidates
        .find(|&directory| directory == second || path::below(directory, second).is_some())
        .unwrap_or_default()
}

/// kpt demands that the legacy and the internal annotations agree, so both are written.
fn with_place(resource: &Resource, index: usize, id: Option<usize>) -> Result<Resource> {
    let (index, id) = (index.to_string(), id.map(|id| id.to_string()));
    let (file, index, id) = (resource.path(), resource.path().map(|_| index.as_str()), id.as_deref());
    resource.annotated(&[
        (LEGACY_PATH, file),
        (LEGACY_INDEX, index),
        (PATH, file),
        (INDEX, index),
        (ID, id),
        (LEGACY_ID, id),
    ])
}

/// Results of earlier functions stay, and none is repeated.
pub(super) fn add_results<'a>(existing: Option<Node>, findings: &'a [Finding]) -> Result<Option<Change<'a>>> {
    let known: HashSet<_> = existing.into_iter().flat_map(Node::items).map(Digest::of).collect();
    let mut new = Vec::new();
    for value in findings.iter().map(Finding::to_value) {
        if known.is_empty() || !known.contains(&Digest::of(Document::new(&value)?.root())) {
            new.push(value);
        }
    }
    Ok(match existing.map_or(0, |existing| existing.items().count()) {
        _ if new.is_empty() => None,
        0 => Some(Change::set(Value::Sequence(new))),
        end => Some(Change::Items {
            changed: Vec::new(),
            inserted: new.into_iter().map(|value| (end, value)).collect(),
        }),
    })
}
