//! One resource: a document, its identity and its place.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use yaml::{Change, Document, Entry, Node, Step, Value};

use super::annotations::{self, LOCAL_CONFIG, Typed};
use super::{Context, Finding, Identity, Result};

const ANNOTATIONS: &[&str] = &["metadata", "annotations"];

/// One Kubernetes object, with the text that it was written in.
///
/// It never changes: each edit gives a new one, which differs only in the bytes that must. A clone is cheap.
#[derive(Clone)]
pub struct Resource {
    document: Document,
    head: Arc<Head>,
    pub(super) path: Option<Arc<str>>,
    /// `None` for a resource that a function made.
    pub(super) origin: Option<Origin>,
    /// Set when an edit was not made, because the resource is encrypted.
    has_refused_edit: bool,
    pub(super) is_patch: bool,
}

/// What nearly every step asks, kept so that asking does not parse an edited document.
pub(super) struct Head {
    pub identity: Identity,
    is_local: bool,
    is_encrypted: bool,
}

/// Where a resource was read.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Its number among the resources of its input.
    pub slot: u32,
    /// Its number in its file.
    pub index: u32,
    /// Whether it is an item of a ResourceList.
    pub is_item: bool,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum State {
    Untouched,
    Edited,
    /// Another document has taken its place.
    Replaced,
}

/// Whether SOPS wrote this document.
#[doc(hidden)]
pub fn is_encrypted(root: Node) -> bool {
    matches!(root.at(&["sops", "mac"]), Ok(Some(_)))
}

impl Head {
    fn read(root: Node) -> yaml::Result<Option<Self>> {
        let fields = root.get_each(["apiVersion", "kind", "metadata", "sops"]);
        // Whatever else a document that is no resource has twice, it passes through.
        let [api_version, kind] = match fields {
            Ok([api_version, kind, ..]) => [api_version, kind],
            Err(_) => [root.get("apiVersion")?, root.get("kind")?],
        };
        let Some((api_version, kind)) = api_version.and_then(Node::text).zip(kind.and_then(Node::text))
        else {
            return Ok(None);
        };
        let [.., metadata, sops] = fields?;
        let in_metadata = |error: yaml::Error| error.under(Step::Key("metadata"));
        let fields = metadata.map(|metadata| metadata.get_each(["namespace", "name", "annotations"]));
        let [namespace, name, annotations] = fields.transpose().map_err(in_metadata)?.unwrap_or_default();
        let local = annotations.map_or(Ok(None), |annotations| annotations.get(LOCAL_CONFIG));
        let local = local.map_err(|error| in_metadata(error.under(Step::Key("annotations"))))?;
        let text = |node: Option<Node>| node.and_then(Node::text).unwrap_or_default().into();
        let identity = Identity {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: text(namespace),
            name: text(name),
        };
        Ok(Some(Self {
            identity,
            is_local: local
                .is_some_and(|local| !local.text().is_some_and(|text| text.eq_ignore_ascii_case("false"))),
            is_encrypted: sops.is_some() && is_encrypted(root),
        }))
    }

    fn is_reached_by(change: &Change) -> bool {
        change.reaches(&["apiVersion"])
            || change.reaches(&["kind"])
            || change.reaches(&["metadata", "name"])
            || change.reaches(&["metadata", "namespace"])
            || change.reaches(&["metadata", "annotations", LOCAL_CONFIG])
    }

    /// `None` if the document is not a resource.
    pub fn of_document(document: &Document) -> yaml::Result<Option<Arc<Self>>> {
        Ok(Self::read(document.root())?.map(Arc::new))
    }

    fn require(root: Node) -> Result<Arc<Self>> {
        let head =
            Self::read(root)?.ok_or_else(|| root.error("a resource needs an apiVersion and a kind"))?;
        Ok(Arc::new(head))
    }
}

impl Resource {
    /// Its `apiVersion`, `kind`, namespace and name.
    pub fn identity(&self) -> &Identity {
        &self.head.identity
    }

    /// Whether it has this group and kind, in any version. The group of `v1` is empty.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.identity().is(group, kind)
    }

    /// Its `metadata.name`, or an empty text.
    pub fn name(&self) -> &str {
        &self.identity().name
    }

    /// Its top-level mapping, from which any field can be read.
    pub fn root(&self) -> Node<'_> {
        self.document.root()
    }

    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Result<Option<&str>> {
        self.root().text_at(&["metadata", "annotations", key]).on(self)
    }

    /// Whether it is annotated `config.kubernetes.io/local-config`, so that no cluster gets it.
    pub fn is_local(&self) -> bool {
        self.head.is_local
    }

    /// Its file, from the root of the package. The resources of a plain stream have none.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// With this file, from the root of the package. That places a new resource, and moves no other.
    pub fn with_path(self, path: impl Into<Arc<str>>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// With a change made, and every other byte as it was. A resource that SOPS has encrypted stays as it is,
    /// and gets a warning.
    pub fn rewritten(&self, change: &Change) -> Result<Self> {
        let edited = self.edited(change)?;
        if change.reaches(ANNOTATIONS) && !self.is_encrypted() {
            self.succeeded_by(edited)
        } else {
            Ok(edited)
        }
    }

    /// With these annotations set, or removed where the value is `None`. No empty `annotations`
    /// is left behind.
    pub fn annotated(&self, edits: &[(&str, Option<&str>)]) -> Result<Self> {
        let current = self.root().at(ANNOTATIONS).on(self)?;
        let mut changes = Vec::new();
        let mut count = current.map_or(0, |current| current.entries().count());
        for &(key, value) in edits {
            let old = current.map_or(Ok(None), |current| current.get(key)).on(self)?;
            count = count + usize::from(value.is_some()) - usize::from(old.is_some());
            match value {
                Some(value) if old.and_then(Node::text_if_string) != Some(value) => {
                    changes.push((key.into(), Change::set(value)))
                }
                None if old.is_some() => changes.push((key.into(), Change::Remove)),
                _ => {}
            }
        }
        let Some(change) = Change::any_entries(changes) else { return Ok(self.clone()) };
        let change = if count == 0 { Change::Remove } else { change }.at(ANNOTATIONS);
        // The orchestrator's annotations never reach a file, so even an encrypted resource takes them.
        let is_transient = edits.iter().all(|(key, _)| annotations::is_orchestrators(key));
        if is_transient { self.apply(&change) } else { self.edited(&change) }
    }

    /// An error that names this resource, its file and its line.
    pub fn error(&self, message: impl Into<String>) -> Finding {
        Finding::error(message).on(self)
    }

    /// A warning that names this resource, its file and its line.
    pub fn warning(&self, message: impl Into<String>) -> Finding {
        Finding::warning(message).on(self)
    }
}

#[doc(hidden)]
impl Resource {
    pub(super) fn with_head(document: Document, head: Arc<Head>) -> Self {
        Self { document, head, path: None, origin: None, has_refused_edit: false, is_patch: false }
    }

    /// A new resource that is in no file yet.
    pub fn new(document: Document) -> Result<Self> {
        Head::require(document.root()).map(|head| Self::with_head(document, head))
    }

    /// A resource that was read from `file` but is not an item, such as a function's config.
    pub fn in_file(document: Document, file: &str) -> Result<Self> {
        let origin = Some(Origin { slot: u32::MAX, index: 0, is_item: false, state: State::Untouched });
        Ok(Self { origin, ..Self::new(document).map_err(|error| error.in_file(file))? }.with_path(file))
    }

    /// A new resource of kweave's own that no cluster gets.
    pub fn local<'a>(
        kind: &'a str,
        name: &'a str,
        fields: impl IntoIterator<Item = (&'a str, Value<'a>)>,
    ) -> Result<Self> {
        let annotations = Value::mapping([(LOCAL_CONFIG, "true")]);
        let metadata = Value::mapping([("name", name.into()), ("annotations", annotations)]);
        let head = [("apiVersion", super::API_VERSION.into()), ("kind", kind.into()), ("metadata", metadata)];
        Self::new(Document::new(&Value::mapping(head.into_iter().chain(fields)))?)
    }

    /// Whether a kustomization lists its file as a patch.
    pub fn is_patch(&self) -> bool {
        self.is_patch
    }

    /// Whether SOPS encrypted it. SOPS signs the plain fields too, so no edit is made to it.
    pub fn is_encrypted(&self) -> bool {
        self.head.is_encrypted
    }

    /// A warning if it would have been edited, were it not encrypted. It is given once.
    pub fn take_refusal(&mut self) -> Option<Finding> {
        std::mem::take(&mut self.has_refused_edit).then(|| {
            self.warning("it is left as it is, because SOPS could not decrypt it after an edit; change it with `sops edit`")
        })
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    /// Like [`Resource::path`], and empty if it has none.
    pub fn file(&self) -> &str {
        self.path().unwrap_or_default()
    }

    /// Its number in its file, if it was read from one.
    pub fn index(&self) -> Option<usize> {
        self.origin.map(|origin| origin.index as usize)
    }

    /// Sorts resources by file and position; new ones go last in their file.
    pub fn position(&self) -> (&str, usize) {
        (self.file(), self.index().unwrap_or(usize::MAX))
    }

    /// Its first line, if that is a line which the user can look up.
    pub fn line(&self) -> Option<usize> {
        let is_true =
            |origin: &Origin| !(origin.is_item && self.path.is_some()) && origin.state != State::Replaced;
        self.origin.filter(is_true).map(|_| self.root().line())
    }

    /// Whether it came in a stream that nobody stores, so that it will not be seen again.
    pub fn is_of_plain_stream(&self) -> bool {
        self.path.is_none() && self.origin.is_some_and(|origin| !origin.is_item)
    }

    pub fn is_untouched(&self) -> bool {
        self.origin.is_some_and(|origin| origin.state == State::Untouched)
    }

    /// A new resource with this one's content and none of the orchestrator's marks.
    pub fn copy(&self) -> Result<Self> {
        let copy = self.without_annotations(annotations::is_orchestrators)?;
        Ok(Self { document: copy.document.detached().on(self)?, origin: None, ..copy })
    }

    fn with_document(&self, document: Document, state: State) -> Self {
        let later = |origin: Origin| Origin {
            state: if state > origin.state { state } else { origin.state },
            ..origin
        };
        Self {
            document,
            head: self.head.clone(),
            path: self.path.clone(),
            origin: self.origin.map(later),
            has_refused_edit: false,
            is_patch: self.is_patch,
        }
    }

    /// For an encrypted resource: unchanged, with a warning to give.
    pub fn refusing_edit(&self) -> Self {
        Self { has_refused_edit: true, ..self.clone() }
    }

    fn apply(&self, change: &Change) -> Result<Self> {
        let mut edited = self.with_document(self.document.apply(change).on(self)?, State::Edited);
        if Head::is_reached_by(change) {
            edited.head = Head::require(edited.root()).on(self)?;
        }
        Ok(edited)
    }

    /// After a change that leaves the orchestrator's annotations alone.
    pub fn edited(&self, change: &Change) -> Result<Self> {
        if self.is_encrypted() { Ok(self.refusing_edit()) } else { self.apply(change) }
    }

    /// With the data of `version`, which another program made of it, and otherwise its own text.
    pub fn with_data_of(&self, version: &Self) -> Result<Self> {
        if self.digest() == version.digest() {
            return Ok(self.clone());
        }
        if self.is_encrypted() && version.is_encrypted() && self.signature() == version.signature() {
            return Ok(self.refusing_edit());
        }
        self.with_edited_document(self.document.with_data_of(version.root()).on(self)?)
    }

    fn signature(&self) -> Option<&str> {
        self.root().text_at(&["sops", "mac"]).ok()?
    }

    /// With an edited version of its own document, such as [`Document::with_comments`] gives.
    pub fn with_edited_document(&self, document: Document) -> Result<Self> {
        if document == self.document {
            return Ok(self.clone());
        }
        self.succeeded_by(self.with_document(document, State::Edited))
    }

    /// `content` in this one's place, unless their data are the same.
    pub fn replaced_by(&self, content: &Self) -> Result<Self> {
        if self.digest() == content.digest() {
            return Ok(self.clone());
        }
        self.succeeded_by(self.with_document(content.document.clone(), State::Replaced))
    }

    /// With another text of the same data.
    pub(crate) fn with_other_text(&self, document: &Document) -> Result<Self> {
        self.succeeded_by(self.with_document(document.clone(), State::Replaced))
    }

    /// Reads the successor's identity, and gives it the orchestrator's marks that it lacks.
    fn succeeded_by(&self, successor: Self) -> Result<Self> {
        let successor = Self { head: Head::require(successor.root()).on(self)?, ..successor };
        let marks = self.annotations()?.filter(|entry| annotations::is_orchestrators(entry.key));
        successor.annotated(&marks.map(|entry| (entry.key, entry.value.text())).collect::<Vec<_>>())
    }

    /// Its `spec` as a typed value; a missing one reads as empty.
    pub fn spec<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(self.field("spec")?.unwrap_or_default())
    }

    /// A top-level field as a typed value.
    pub fn field<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.root().field(key).on(self)
    }

    /// Refuses a top-level field that is not one of `known`.
    pub fn check_fields(&self, known: &[&str]) -> Result<()> {
        match self.root().entries().find(|entry| !known.contains(&entry.key)) {
            Some(entry) => {
                let message = yaml::unknown_name("field", entry.key, known);
                let may_be_misplaced = known.contains(&"spec") && !message.ends_with('?');
                let advice = if may_be_misplaced { ", or indent it under spec" } else { "" };
                Err(entry.key_node.error(message + advice)).on(self)
            }
            None => Ok(()),
        }
    }

    pub fn annotations(&self) -> Result<impl Iterator<Item = Entry<'_>>> {
        Ok(self.root().at(ANNOTATIONS).on(self)?.into_iter().flat_map(Node::entries))
    }

    pub fn get<T: Copy + PartialEq>(&self, annotation: &Typed<T>) -> Result<T> {
        Ok(self.explicit(annotation)?.unwrap_or(annotation.default()))
    }

    /// The annotation's value, if the resource has one.
    pub fn explicit<T: Copy + PartialEq>(&self, annotation: &Typed<T>) -> Result<Option<T>> {
        let Some(node) = self.root().at(&["metadata", "annotations", annotation.key]).on(self)? else {
            return Ok(None);
        };
        let value = node.text().and_then(|text| annotation.parse(text)).ok_or_else(|| {
            let (key, found, allowed) = (annotation.key, node.describe(), annotation.allowed());
            node.error(format!("the annotation {key} is {found}; use one of {allowed}"))
        });
        value.map(Some).on(self)
    }

    pub fn annotate(&mut self, edits: &[(&str, Option<&str>)]) -> Result<()> {
        self.annotated(edits).map(|annotated| *self = annotated)
    }

    pub fn without_annotations(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<Self> {
        let unwanted = self.annotations()?.filter(|entry| is_unwanted(entry.key));
        self.annotated(&unwanted.map(|entry| (entry.key, None)).collect::<Vec<_>>())
    }
}
