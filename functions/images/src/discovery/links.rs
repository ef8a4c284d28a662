//! What kustomizations, Flux's objects, Argo CD's and Rancher Fleet's refer to: the inputs of their
//! `images`, the files that they give a meaning, and their charts.

mod deployers;
mod kustomization;

use std::ops::Range;

use yaml::{Node, Step};

pub use self::kustomization::{is_remote, splits_in};
use super::environments::Kind;
use super::location::Location;
use super::parts::Slot;
use super::shapes::Tool;
use super::source::Source;

/// Something that applies `images` entries to what it gathers.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub stage: Stage,
    /// Files and directories.
    pub inputs: Vec<Link>,
    /// Components and transformers.
    pub steps: Vec<Link>,
    pub patches: Vec<Patch>,
    /// The files of its generators and replacements.
    pub files: Vec<String>,
    /// Whether it also gathers something that is not in the repository.
    pub has_remote_input: bool,
    /// Whether its entries may reach more than containers, as they do in what a chart renders.
    pub reaches_any_field: bool,
    /// Whether its entries take the place of the kustomization's own, as those of Flux and Argo CD do.
    pub replaces_entries: bool,
    /// Its own places in its source, such as those of inline patches, and those which are its entries.
    pub places: Range<usize>,
    pub overrides: Vec<usize>,
    /// The HelmRelease's name, which its patches share.
    pub release: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    Kustomization,
    /// It works on what the kustomization that lists it has gathered.
    Step,
    /// Flux or Argo CD. Nothing builds on its result.
    #[default]
    Deployer,
}

impl Build {
    /// For one in a list or a string, from where its paths lead nowhere.
    pub fn nested(self) -> Self {
        if self.stage == Stage::Deployer { self } else { Self { has_remote_input: true, ..Self::default() } }
    }
}

/// Where a file, a directory or a chart is.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// A path from the root of the search. It begins with `..` if it leaves that.
    At(String),
    /// A path from the top of a repository, which may be any directory above the file, or elsewhere.
    FromTop(String),
    /// An address, or the name of a chart in a chart repository.
    Remote(String),
}

impl Link {
    /// The link to `relative` from a directory of the search.
    pub fn from_directory(directory: &str, relative: &str) -> Self {
        Self::At(resolve(directory, relative))
    }

    pub fn text(&self) -> &str {
        let (Self::At(text) | Self::FromTop(text) | Self::Remote(text)) = self;
        text
    }

    /// The paths that it may stand for in `file`, the nearest first.
    pub fn candidates(&self, file: &str) -> Vec<String> {
        match self {
            Self::At(path) => vec![path.clone()],
            Self::FromTop(path) => {
                sdk::path::ancestors(file).filter_map(|above| sdk::path::resolve(above, path)).collect()
            }
            Self::Remote(_) => Vec::new(),
        }
    }
}

/// Where `relative` leads from `directory`. A path that leaves the root begins with `..`.
fn resolve(directory: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in directory.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The resources that a patch or a replacement is for. An empty text stands for any.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kind: String,
    pub name: String,
    /// Whether it also selects by something that is not followed, such as labels.
    pub is_narrower: bool,
}

#[derive(Clone, Debug)]
pub struct Patch {
    /// `None` if it is written in the kustomization, `at` that location.
    pub file: Option<String>,
    pub at: Location,
    pub target: Option<Target>,
}

/// A replacement that cuts an image at a delimiter, and so depends on how many the image has.
#[derive(Clone, Debug)]
pub struct Cut {
    pub line: usize,
    pub delimiter: String,
    pub target: Target,
    /// Whether it writes the image, and does not just read it.
    pub is_written: bool,
}

/// An environment as its own file describes it, before its links are followed.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub kind: Kind,
    /// What tells it from the others of its file.
    pub name: String,
    pub line: usize,
    pub object: Location,
    /// The part of the object that says what is built, such as one of an Application's sources.
    pub at: Location,
    /// A chart or a directory.
    pub content: Link,
    pub is_chart: bool,
    /// The lowest layer first.
    pub values: Vec<Values>,
    /// Where a new value goes.
    pub home: Option<Location>,
    /// For a HelmRelease, the name of its HelmRepository and the chart's version.
    pub repository: Option<(String, String)>,
    /// Its place among the source's builds.
    pub build: usize,
}

#[derive(Clone, Debug)]
pub enum Values {
    /// The link may hold wildcards.
    File(Link),
    Inline(Location),
}

/// The address of a chart, or of other files, in an OCI registry.
#[derive(Clone, Debug)]
pub struct OciAddress {
    /// Its text has no `oci://`.
    pub slot: Slot,
    pub line: usize,
    pub holds: Holding,
}

#[derive(Clone, Debug)]
pub enum Holding {
    /// It is the whole name, with this tag, digest or range of versions.
    Whole { version: String },
    /// The chart's name follows it.
    Chart { name: String, version: String },
    /// It is a HelmRepository of this name, and HelmReleases name its charts.
    Repository(String),
}

/// A node with its location.
#[derive(Clone)]
pub struct Located<'a> {
    pub node: Node<'a>,
    pub at: Location,
    /// The line of the file that its document begins after.
    pub lines_before: usize,
}

impl<'a> Located<'a> {
    fn line(&self) -> usize {
        self.lines_before + self.node.line()
    }

    fn child(&self, step: Step, node: Node<'a>) -> Self {
        Self { node, at: self.at.with(&[step]), ..*self }
    }

    /// The nodes that `keys` lead to, through any lists.
    pub fn all(&self, keys: &[&str]) -> Vec<Self> {
        if self.node.is_sequence() {
            let items = self.node.items().enumerate();
            return items.flat_map(|(index, item)| self.child(Step::Index(index), item).all(keys)).collect();
        }
        let Some((key, rest)) = keys.split_first() else { return vec![self.clone()] };
        let child = self.node.get(key).ok().flatten();
        child.map_or_else(Vec::new, |child| self.child(Step::Key(key), child).all(rest))
    }

    pub fn text(&self, keys: &[&str]) -> Option<&'a str> {
        self.node.text_at(keys).ok().flatten().filter(|text| !text.is_empty())
    }

    fn has(&self, keys: &[&str]) -> bool {
        self.node.at(keys).is_ok_and(|node| node.is_some_and(|node| !node.is_null()))
    }

    fn below(&self, keys: &[&str]) -> Location {
        self.at.with(&Vec::from_iter(keys.iter().map(|key| Step::Key(key))))
    }

    /// The address under `keys`, if it begins with `scheme`.
    pub fn oci_address(&self, keys: &[&str], scheme: &str, holds: Holding) -> Option<OciAddress> {
        let text = self.text(keys)?.strip_prefix(scheme).filter(|rest| !rest.contains("://"))?;
        let line = self.all(keys).first()?.line();
        let frame = (scheme.into(), String::new());
        let slot = Slot { at: Some(self.below(keys)), text: text.into(), frame, is_inherited: false };
        Some(OciAddress { slot, line, holds })
    }
}

/// The nodes that `keys` lead to, through any lists.
fn nodes<'a>(node: Node<'a>, keys: &[&str]) -> Vec<Node<'a>> {
    if node.is_sequence() {
        return node.items().flat_map(|item| nodes(item, keys)).collect();
    }
    let Some((key, rest)) = keys.split_first() else { return vec![node] };
    node.get(key).ok().flatten().map_or_else(Vec::new, |child| nodes(child, rest))
}

fn texts<'a>(node: Node<'a>, keys: &[&str]) -> Vec<&'a str> {
    nodes(node, keys).into_iter().filter_map(Node::text).collect()
}

impl Declaration {
    /// One that is about to become the source's next build, and has no values yet.
    fn new(kind: Kind, object: &Located, content: Link, source: &Source) -> Self {
        let metadata = |key| object.text(&["metadata", key]).unwrap_or_default();
        Self {
            kind,
            name: sdk::path::join(metadata("namespace"), metadata("name")),
            line: object.line(),
            object: object.at.clone(),
            at: object.at.clone(),
            content,
            is_chart: false,
            values: Vec::new(),
            home: None,
            repository: None,
            build: source.builds.len(),
        }
    }
}

/// Also adds to `source` the environments that the object declares, and the files that it names.
pub fn read(tool: Tool, object: &Located, source: &mut Source) -> Build {
    let first = source.declarations.len();
    let build = match tool {
        Tool::Kustomize => kustomization::read(object, source),
        Tool::KustomizeTransformer => Build { stage: Stage::Step, ..Build::default() },
        Tool::FluxKustomization => deployers::flux_kustomization(object, source),
        Tool::FluxSource => deployers::flux_source(object, source),
        Tool::HelmRelease => deployers::helm_release(object, source),
        Tool::HelmChart => deployers::helm_chart(object, source),
        Tool::ArgoCd => deployers::application(object, source),
        Tool::ArgoCdSource => deployers::source_file(object, source),
        Tool::Fleet => deployers::fleet(object, source),
    };
    for values in source.declarations[first..].iter().flat_map(|declared| &declared.values) {
        if let Values::File(link) = values {
            source.claims.push((link.candidates(&source.file), super::Role::Values));
        }
    }
    build
}
