//! The things that a repository builds. Every command asks this one model what a path builds.

mod contents;
mod images;

use foldhash::HashSet;
use sdk::path;

pub use self::contents::{Contents, without_credentials};
pub use self::images::{BuiltImage, Follower};
use super::builds::Id;
use super::charts::{Charts, VALUES_FILE};
use super::files::Files;
use super::links::{Declaration, Link, Values};
use super::location::Location;
use super::source::{Scope, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kustomization,
    /// A chart with its own values, and perhaps one more file of them.
    Chart,
    /// One of a kustomization's `helmCharts`.
    InflatedChart,
    HelmRelease,
    FluxKustomization,
    /// One source of an Argo CD Application or ApplicationSet, or a `.argocd-source.yaml`.
    Application,
    /// A Rancher Fleet bundle, for all clusters or for those of one customization.
    FleetTarget,
    /// An object for the Helm controller of k3s.
    HelmChart,
}

/// Something that is built. Its paths are from the root of the search.
#[derive(Clone, Debug)]
pub struct Environment {
    pub kind: Kind,
    /// What tells it from the others of its file. Empty if the file is enough.
    pub name: String,
    /// The source that declares it: a kustomization, a `Chart.yaml`, a values file or an object's file.
    pub source: usize,
    pub line: usize,
    /// The declaring object, and the part of it that says what is built.
    pub object: Location,
    pub at: Location,
    pub content: Content,
    /// The sources that hold its values, besides the chart's own, the lowest layer first.
    pub values_files: Vec<usize>,
    /// Whether the named paths hold its declaration or some of its values.
    pub is_selected: bool,
    /// Whether another selected environment builds it as a part of itself, as an overlay does its base.
    pub is_part: bool,
    /// The files of values that it names, and that are not there.
    pub(super) missing_values: Vec<Link>,
    /// Its layers of values above the chart's own, the lowest first.
    pub(super) layers: Vec<Id>,
    /// Where its declaration takes a new value.
    pub(super) home: Option<Location>,
    pub(super) build: Option<Id>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// A kustomization, or plain manifests.
    Directory(String),
    Chart(String),
    /// It is not in the repository. The text is its name, path or address.
    UnseenChart(String),
    UnseenDirectory(String),
}

impl Environment {
    pub fn chart(&self) -> Option<&str> {
        if let Content::Chart(directory) = &self.content { Some(directory) } else { None }
    }

    pub fn is_of_chart(&self) -> bool {
        matches!(self.content, Content::Chart(_) | Content::UnseenChart(_))
    }

    /// Whether all that it needs is here. A chart by itself may wait for the values of whoever installs it.
    pub fn must_build(&self) -> bool {
        match self.content {
            Content::Directory(_) => true,
            Content::Chart(_) => self.kind != Kind::Chart || !self.values_files.is_empty(),
            Content::UnseenChart(_) | Content::UnseenDirectory(_) => false,
        }
    }

    /// Whether the named paths ask for it, and for nothing that builds on it.
    pub fn is_outermost(&self) -> bool {
        self.is_selected && !self.is_part
    }
}

/// All environments, in the order of their sources. `is_part` is left to the caller.
pub(super) fn find(sources: &[Source], files: &Files, charts: &Charts) -> Vec<Environment> {
    let mut environments = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        let declared = source.declarations.iter();
        environments.extend(declared.map(|declared| follow(declared, number, sources, files, charts)));
    }
    if charts.is_empty() {
        return environments;
    }
    let mut claimed: HashSet<_> = environments.iter().flat_map(|found| found.values_files.clone()).collect();
    let generated = sources.iter().flat_map(|source| &source.builds).flat_map(|build| &build.files);
    claimed.extend(generated.flat_map(|file| files.named(file)));
    for (number, source) in sources.iter().enumerate() {
        let Some(directory) = charts.around(&source.file) else { continue };
        let Some(chart) = charts.get(directory) else { continue };
        let own_values = path::join(directory, VALUES_FILE);
        let is_whole_chart = chart.described_in == Some(number);
        let is_more_values = source.is_values && source.file != own_values && !claimed.contains(&number);
        if !is_whole_chart && !is_more_values {
            continue;
        }
        let is_named = |source: usize| sources[source].scope == Scope::Named;
        let values_files = if is_whole_chart { Vec::new() } else { vec![number] };
        environments.push(Environment {
            kind: Kind::Chart,
            name: String::new(),
            source: number,
            line: 1,
            object: Location::default(),
            at: Location::default(),
            content: Content::Chart(directory.into()),
            is_selected: is_named(number) || (is_whole_chart && files.named(&own_values).any(is_named)),
            is_part: false,
            missing_values: Vec::new(),
            layers: values_files.iter().flat_map(|&file| layers_of_file(sources, file)).collect(),
            values_files,
            home: None,
            build: None,
        });
    }
    environments.sort_by_key(|environment| environment.source);
    environments
}

/// The layers that are a whole document of a values file.
pub(super) fn layers_of_file(sources: &[Source], source: usize) -> impl Iterator<Item = Id> {
    let layers = sources[source].layers.iter().enumerate();
    layers.filter(|(_, layer)| layer.at.0.len() == 1).map(move |(layer, _)| (source, layer))
}

fn follow(
    declared: &Declaration,
    number: usize,
    sources: &[Source],
    files: &Files,
    charts: &Charts,
) -> Environment {
    let source = &sources[number];
    let is_chart = |directory: &String| charts.get(directory).is_some();
    let may_be_chart = !matches!(declared.kind, Kind::Kustomization | Kind::FluxKustomization);
    let chart = if may_be_chart {
        declared.content.candidates(&source.file).into_iter().find(is_chart)
    } else {
        None
    };
    let content = match (chart, declared.is_chart) {
        (Some(directory), _) => Content::Chart(directory),
        (None, true) => Content::UnseenChart(declared.content.text().into()),
        (None, false) => match files.follow(&declared.content, &source.file) {
            Some(directory) => Content::Directory(directory),
            None => Content::UnseenDirectory(declared.content.text().into()),
        },
    };
    let (mut layers, mut values_files, mut missing_values) = (Vec::new(), Vec::new(), Vec::new());
    for values in &declared.values {
        match values {
            Values::Inline(at) => {
                let own = source.layers.iter().enumerate().filter(|(_, layer)| layer.at.0.starts_with(&at.0));
                layers.extend(own.map(|(layer, _)| (number, layer)));
            }
            Values::File(link) => {
                let found = files.matching(link, &source.file);
                if found.is_empty() {
                    missing_values.push(link.clone());
                }
                values_files.extend(&found);
                let is_charts_own = |file: usize| matches!(&content, Content::Chart(chart) if sources[file].file == path::join(chart, VALUES_FILE));
                let more = found.into_iter().filter(|&file| !is_charts_own(file));
                layers.extend(more.flat_map(|file| layers_of_file(sources, file)));
            }
        }
    }
    let is_named = |source: usize| sources[source].scope == Scope::Named;
    Environment {
        kind: declared.kind,
        name: declared.name.clone(),
        source: number,
        line: declared.line,
        object: declared.object.clone(),
        at: declared.at.clone(),
        content,
        is_selected: is_named(number) || layers.iter().any(|layer| is_named(layer.0)),
        is_part: false,
        values_files,
        missing_values,
        layers,
        home: declared.home.clone(),
        build: (declared.kind != Kind::FleetTarget).then_some((number, declared.build)),
    }
}
