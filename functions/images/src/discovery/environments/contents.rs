//! The files that environments are built from, and what they name that is not there.

use std::collections::BTreeSet;

use foldhash::HashSet;
use sdk::path;

use super::{Content, Environment, Kind};
use crate::discovery::builds::Id;
use crate::discovery::charts::VALUES_FILE;
use crate::discovery::links::{Link, Stage};
use crate::discovery::source::Scope;
use crate::discovery::{Cause, Inventory, Location, Note, text};

/// What some environments are built from.
#[derive(Default)]
pub struct Contents {
    pub sources: BTreeSet<usize>,
    /// The directories of the charts, with those that they depend on.
    pub charts: BTreeSet<String>,
    /// The kustomizations and components among the sources.
    pub kustomizations: BTreeSet<usize>,
    /// The sources that a kustomization lists, and so builds as a part of itself.
    listed: HashSet<usize>,
    builds: HashSet<Id>,
}

impl Inventory {
    /// With the charts of the releases among them, but without what other deployers among them deploy.
    pub fn contents<'e>(&self, environments: impl IntoIterator<Item = &'e Environment>) -> Contents {
        let mut contents = Contents::default();
        for environment in environments {
            self.add_environment(environment, &mut contents);
        }
        for source in contents.sources.clone() {
            for release in self.declared_in(source).iter().filter(|declared| declared.is_release()) {
                self.add_environment(release, &mut contents);
            }
        }
        contents
    }

    /// The environments that a source declares.
    pub fn declared_in(&self, source: usize) -> &[Environment] {
        let rest = &self.environments[self.environments.partition_point(|found| found.source < source)..];
        &rest[..rest.partition_point(|found| found.source == source)]
    }

    /// The sources that stand directly in a directory without a kustomization, as Flux and Argo CD take
    /// it. A kustomization below it stands for all of its own directory.
    pub fn plain_sources(&self, directory: &str) -> Vec<usize> {
        let stands_directly = |&source: &usize| {
            let file = &self.sources[source].file;
            let above = path::ancestors(file).take_while(|above| above.len() > directory.len());
            let outermost = above.filter_map(|above| self.files.kustomization_in(above)).last();
            outermost.is_none_or(|id| {
                id.0 == source && self.sources[source].builds[id.1].stage == Stage::Kustomization
            }) && self.charts.around(file).is_none_or(|chart| chart.len() < directory.len())
        };
        self.files.below(directory).filter(stands_directly).collect()
    }

    fn add_environment(&self, environment: &Environment, contents: &mut Contents) {
        contents.sources.extend(&environment.values_files);
        let mut paths = Vec::new();
        match &environment.content {
            Content::Chart(directory) => self.add_chart(directory, contents),
            Content::Directory(directory) => paths.push(directory.clone()),
            Content::UnseenChart(_) | Content::UnseenDirectory(_) => {}
        }
        if let Some(id) = environment.build.filter(|_| environment.kind == Kind::FluxKustomization) {
            let source = &self.sources[id.0];
            paths.extend(
                source.builds[id.1].steps.iter().filter_map(|link| self.files.follow(link, &source.file)),
            );
        }
        while let Some(path) = paths.pop() {
            if let Some(id) = self.files.kustomization_in(&path) {
                self.add_kustomization(id, &mut paths, contents);
                continue;
            }
            for source in self.files.named(&path).chain(self.plain_sources(&path)) {
                match self.files.kustomization_in(path::directory(&self.sources[source].file)) {
                    Some(id) if id.0 == source => self.add_kustomization(id, &mut paths, contents),
                    _ => _ = contents.sources.insert(source),
                }
            }
        }
    }

    fn add_kustomization(&self, id: Id, paths: &mut Vec<String>, contents: &mut Contents) {
        if !contents.builds.insert(id) {
            return;
        }
        contents.sources.insert(id.0);
        contents.kustomizations.insert(id.0);
        let build = &self.sources[id.0].builds[id.1];
        for link in build.inputs.iter().chain(&build.steps) {
            let Link::At(path) = link else { continue };
            contents.listed.extend(self.files.kustomization_in(path).map(|listed| listed.0));
            contents.listed.extend(self.files.named(path));
            paths.push(path.clone());
        }
        for file in build.files.iter().chain(build.patches.iter().filter_map(|patch| patch.file.as_ref())) {
            contents.sources.extend(self.files.named(file));
            contents.listed.extend(self.files.named(file));
        }
    }

    fn add_chart(&self, directory: &str, contents: &mut Contents) {
        if contents.charts.contains(directory) {
            return;
        }
        for (member, _) in self.charts.family(directory) {
            contents.charts.insert(member.into());
            contents.sources.extend(self.charts.get(member).iter().flat_map(|chart| &chart.sources));
            contents.sources.extend(self.files.named(&path::join(member, VALUES_FILE)));
        }
    }

    /// Marks the environments that are parts of others, and the sources that the named paths build.
    pub(in crate::discovery) fn relate_environments(&mut self) {
        let mut contents = self.contents(self.environments.iter().filter(|found| found.is_selected));
        let is_part: Vec<_> = self.environments.iter().map(|found| self.is_part(found, &contents)).collect();
        for (environment, is_part) in self.environments.iter_mut().zip(is_part) {
            environment.is_part = is_part;
        }
        // A deployer that the paths build deploys more in its turn.
        let mut followed: BTreeSet<_> =
            (0..self.sources.len()).filter(|&source| self.is_named(source)).collect();
        loop {
            let new: Vec<_> = contents.sources.difference(&followed).copied().collect();
            if new.is_empty() {
                break;
            }
            followed.extend(&new);
            let declared = new.into_iter().flat_map(|source| self.declared_in(source));
            for environment in declared.filter(|found| found.kind != Kind::Chart) {
                self.add_environment(environment, &mut contents);
            }
        }
        followed.extend(self.environments.iter().filter(|found| found.is_selected).map(|found| found.source));
        self.is_reached = vec![false; self.sources.len()];
        let is_of_chart = |source: usize| self.charts.around(&self.sources[source].file).is_some();
        self.reaches_outside = followed.iter().any(|&source| !self.is_named(source) && !is_of_chart(source));
        for source in followed {
            self.is_reached[source] = self.sources[source].scope != Scope::Excluded;
        }
    }

    fn is_part(&self, environment: &Environment, selected: &Contents) -> bool {
        match (environment.kind, environment.chart()) {
            (Kind::InflatedChart, _) => true,
            (Kind::Chart, Some(directory)) => {
                self.charts.is_subchart(directory)
                    || self.charts.get(directory).is_some_and(|chart| chart.is_library)
            }
            (Kind::Kustomization | Kind::HelmRelease | Kind::HelmChart, _) => {
                selected.listed.contains(&environment.source)
            }
            _ => false,
        }
    }

    /// The environments whose images the named paths build: their own, and those that they deploy.
    pub fn reached_environments(&self) -> impl Iterator<Item = &Environment> {
        self.environments.iter().filter(|found| {
            let is_deployed = !found.is_release() && !matches!(found.kind, Kind::Kustomization | Kind::Chart);
            found.is_outermost() || (is_deployed && self.is_reached[found.source] && !found.is_part)
        })
    }

    /// One note for each chart, base or file that the named paths build, and that is not there.
    pub fn unseen(&self) -> Vec<Note> {
        let (mut notes, mut told) = (Vec::new(), HashSet::default());
        let mut tell = |(source, line): (usize, usize), cause, what: &str| {
            let message = match cause {
                Cause::UnseenChart => format!(
                    "the chart {} is not here, so the images that are left to its defaults are not seen",
                    path::file_name(what)
                ),
                _ => format!("{} cannot be read here, so its images are not seen", without_credentials(what)),
            };
            if self.is_reached[source] && told.insert((source, message.clone())) {
                notes.push(Note { source, line, at: Location::default(), message, cause });
            }
        };
        for environment in &self.environments {
            let declared = (environment.source, environment.line);
            // A stream has no neighbours, and a templated path stands for many.
            let is_plain =
                |path: &str| !text::is_templated(path) && !self.sources[declared.0].file.is_empty();
            match &environment.content {
                Content::UnseenChart(chart) => tell(declared, Cause::UnseenChart, chart),
                Content::UnseenDirectory(path) if is_plain(path) => {
                    tell(declared, Cause::UnseenInput, &format!("the path {path:?}"));
                }
                _ => {}
            }
            for link in environment.missing_values.iter().filter(|link| is_plain(link.text())) {
                if environment.chart().is_some() || !matches!(link, Link::Remote(_)) {
                    tell(declared, Cause::UnseenInput, &format!("the values file {}", link.text()));
                }
            }
            let chart = environment.chart().filter(|_| environment.kind == Kind::Chart);
            for dependency in
                chart.and_then(|chart| self.charts.get(chart)).iter().flat_map(|chart| &chart.dependencies)
            {
                if dependency.directory.is_none() {
                    tell(dependency.declared_at, Cause::UnseenChart, &dependency.name);
                }
            }
        }
        for (number, source) in self.sources.iter().enumerate() {
            let builds = source.builds.iter().filter(|build| build.stage != Stage::Deployer);
            for link in builds.flat_map(|build| build.inputs.iter().chain(&build.steps)) {
                match link {
                    Link::Remote(address) => tell((number, 1), Cause::UnseenInput, address),
                    Link::At(path) if source.missing_links.contains(path) => {
                        tell((number, 1), Cause::UnseenInput, path::file_name(path));
                    }
                    _ => {}
                }
            }
        }
        notes
    }
}

/// A text without the `user:password@` of an address in it.
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = &piece[..piece.find(['/', ' ']).unwrap_or(piece.len())];
        shown.extend(["://", &piece[authority.rfind('@').map_or(0, |at| at + 1)..]]);
    }
    shown
}

impl Environment {
    /// Whether it installs a chart, and is itself built as a part of whatever lists its file.
    pub fn is_release(&self) -> bool {
        matches!(self.kind, Kind::HelmRelease | Kind::HelmChart | Kind::InflatedChart)
    }
}
