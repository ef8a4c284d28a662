//! Builds environments in one scratch copy of the repository.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use directory::FileChange;
use foldhash::HashMap;
use kweave_images::discovery::{Cause, Content, Dependency, Environment};
use sdk::path;
use serde_json::{Value as Json, json};
use yaml::{Document, Stream};

use crate::cache::{self, RemoteChart};
use crate::kustomize::write_kustomization;
use crate::output::{self, Output, kind_of, title};
use crate::programs::Program;
use crate::release::{self, Release, Values};
use crate::tree::{Tree, copy_directory, copy_file};
use crate::{Builder, Fault};

pub struct Workshop<'b> {
    pub builder: &'b Builder<'b>,
    pub tree: Tree,
    /// The charts that have been given their dependencies or put where a kustomization looks for them, and the
    /// kustomizations that have been pointed at the cache.
    prepared: Mutex<HashMap<String, Result<(), Fault>>>,
}

/// The object that declares an environment.
pub struct Declaration {
    pub document: Document,
    /// All documents of its file.
    pub neighbours: Vec<Document>,
    pub object: Json,
    /// The part of it that says what is built.
    pub part: Json,
}

impl<'b> Workshop<'b> {
    pub fn new(
        builder: &'b Builder,
        environments: &[&Environment],
        changes: &[FileChange],
    ) -> Result<Self, Fault> {
        Ok(Self { builder, tree: Tree::copy(builder, environments, changes)?, prepared: Mutex::default() })
    }

    pub fn build(&self, environment: &Environment) -> Result<Output, Fault> {
        let directory = match &environment.content {
            Content::Directory(directory) => directory,
            Content::UnseenDirectory(path) => {
                return Err(Fault::unbuildable(format!("the path {path:?} is not here")));
            }
            Content::Chart(_) | Content::UnseenChart(_) => {
                return self.render(&self.release_of(environment)?);
            }
        };
        let (built, mut output) = (self.directory(environment, directory)?, Output::default());
        for object in &built {
            let release = self.release_in(object, &built, self.builder.file_of(environment.source));
            match release.map(|release| self.render(&release?)) {
                Some(Ok(rendered)) => output.objects.extend(rendered.objects),
                Some(Err(Fault::Unbuildable(cause, why))) => {
                    output.gaps.push((cause, format!("{} is not built, because {why}", title(object))));
                    output.objects.push(object.clone());
                    continue;
                }
                Some(Err(failure)) => return Err(failure),
                None if is_environment(object) => {}
                None => {
                    output.objects.push(object.clone());
                    continue;
                }
            }
            output.deployers.push(object.clone());
        }
        Ok(output)
    }

    pub fn program<'p>(&'p self, name: &'static str, secrets: &'p [String]) -> Program<'p> {
        Program { name, directory: &self.tree.root, is_online: self.builder.cache.is_some(), secrets }
    }

    pub fn declaration(&self, environment: &Environment) -> Result<Declaration, Fault> {
        let bytes = fs::read(self.tree.root.join(self.builder.file_of(environment.source)))?;
        let neighbours = Stream::parse(bytes).map(|stream| stream.documents).unwrap_or_default();
        let (Some(object), Some(part)) =
            (environment.object.node(&neighbours), environment.at.node(&neighbours))
        else {
            return Err(Fault::Failed("this file has changed since it was read".into()));
        };
        let document = Document::of_node(object).map_err(|error| Fault::unbuildable(error.to_string()))?;
        let (object, part) = (object.to_json(), part.to_json());
        Ok(Declaration { document, neighbours, object, part })
    }

    pub fn render(&self, release: &Release) -> Result<Output, Fault> {
        self.render_with(release, &[])
    }

    pub fn render_with(&self, release: &Release, flags: &[&str]) -> Result<Output, Fault> {
        let scratch = self.tree.temporary()?;
        let mut arguments =
            Vec::from_iter(["template", "--include-crds"].iter().chain(flags).map(PathBuf::from));
        for (number, values) in release.values.iter().enumerate() {
            // Helm splits the flag at commas, so it gets a copy with a plain name.
            let file = scratch.path().join(format!("values-{number}.yaml"));
            match values {
                Values::Text(text) => fs::write(&file, text)?,
                Values::File(own) => copy_file(&self.tree.root.join(own), &file).map_err(|error| {
                    Fault::unbuildable(format!("its values file {own} cannot be read: {error}"))
                })?,
            }
            arguments.extend(["--values".into(), file]);
        }
        let or = |name: &str, default: &'static str| {
            if name.is_empty() || is_variable(name) { default.into() } else { name.to_owned() }
        };
        arguments.push(format!("--namespace={}", or(&release.namespace, "default")).into());
        arguments.extend(release.settings.iter().map(PathBuf::from));
        arguments.extend(["--".into(), or(&release.name, "release").into(), release.chart.clone()]);
        let mut rendered = self.program("helm", &release.secrets).run(&arguments)?;
        for step in &release.post_renderers {
            fs::write(scratch.path().join("rendered.yaml"), rendered)?;
            let steps =
                json!({"resources": ["rendered.yaml"], "images": step["images"], "patches": step["patches"]});
            write_kustomization(scratch.path(), &steps)?;
            rendered = self.kustomize(scratch.path())?;
        }
        output::parse(rendered).map(Output::of)
    }

    /// The path of a chart's archive.
    pub fn remote_chart(&self, chart: &RemoteChart) -> Result<PathBuf, Fault> {
        if !chart.repository.contains("://") {
            return Err(Fault::unbuildable(format!("nothing here says where the chart {} is", chart.name)));
        }
        if [&chart.repository, &chart.name, &chart.version].iter().any(|text| is_variable(text)) {
            return Err(Fault::unbuildable(format!(
                "a variable gives the chart {} or its version",
                chart.shown()
            )));
        }
        let not_here =
            || Fault::Unbuildable(Cause::UnseenChart, format!("the chart {} is not here", chart.shown()));
        self.builder.cache.as_ref().ok_or_else(not_here)?.chart(chart)
    }

    /// The path of a chart in the tree, once it has its dependencies.
    pub fn local_chart(&self, directory: &str) -> Result<PathBuf, Fault> {
        self.once(directory, &|| self.add_dependencies(directory, &mut Vec::new()))?;
        Ok(self.tree.root.join(directory))
    }

    /// Puts one of `helmCharts` where kustomize looks for it, so that it downloads none.
    pub fn prepare_inflated(&self, chart: &Environment) -> Result<(), Fault> {
        let Content::UnseenChart(place) = &chart.content else {
            return self.local_chart(chart.chart().unwrap_or_default()).map(drop);
        };
        if place.starts_with("..") {
            return Err(Fault::unbuildable(format!("the chart {place} is outside the repository")));
        }
        let entry = self.declaration(chart)?.part;
        let archive =
            self.remote_chart(&release::remote(&entry["repo"], &entry["name"], &entry["version"]))?;
        self.once(place, &|| {
            let unpacked = self.tree.temporary()?;
            Ok(copy_directory(&cache::unpack(&archive, unpacked.path())?, &self.tree.root.join(place))?)
        })
    }

    pub fn once(&self, place: &str, prepare: &dyn Fn() -> Result<(), Fault>) -> Result<(), Fault> {
        let mut prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        prepared.entry(place.into()).or_insert_with(prepare).clone()
    }

    /// Does what `helm dependency build` would. `chain` holds the charts that wait for this one.
    fn add_dependencies(&self, directory: &str, chain: &mut Vec<String>) -> Result<(), Fault> {
        let Some(chart) = self.builder.inventory.chart(directory) else { return Ok(()) };
        if chain.iter().any(|waiting| waiting == directory) {
            return Err(Fault::unbuildable(format!("the chart {directory} depends on itself")));
        }
        chain.push(directory.into());
        let holder = self.tree.root.join(directory).join("charts");
        for dependency in &chart.dependencies {
            let (place, packed) = (holder.join(&dependency.name), format!("{}-", dependency.name));
            if dependency.name.contains(['/', '\\']) || dependency.name.starts_with('.') {
                return Err(Fault::unbuildable(format!("{:?} is no name for a chart", dependency.name)));
            }
            let is_packed = |name: &str| {
                name.strip_prefix(&packed).is_some_and(|version| {
                    version.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
                })
            };
            let mut entries = holder.read_dir().into_iter().flatten().filter_map(Result::ok);
            if entries.any(|entry| is_packed(&entry.file_name().to_string_lossy())) {
                continue;
            }
            let Some(own) = &dependency.directory else {
                let archive = self.remote_chart(&self.locked(directory, dependency))?;
                copy_file(&archive, &holder.join(format!("{packed}0.tgz")))?;
                continue;
            };
            self.add_dependencies(own, chain)?;
            if path::below(&path::join(directory, "charts"), own).is_none() && !place.exists() {
                copy_directory(&self.tree.root.join(own), &place)?;
            }
        }
        chain.pop();
        Ok(())
    }

    /// A dependency at the version that the chart's lock file gives, if it has one.
    fn locked(&self, directory: &str, dependency: &Dependency) -> RemoteChart {
        let lock = fs::read(self.tree.root.join(directory).join("Chart.lock")).ok();
        let lock = lock
            .and_then(|bytes| Some(output::parse(bytes).ok()?.first()?.root().to_json()))
            .unwrap_or_default();
        let entry =
            release::items(&lock["dependencies"]).iter().find(|entry| entry["name"] == dependency.name);
        let version = entry.map_or(dependency.version.clone(), |entry| release::text(&entry["version"]));
        RemoteChart { repository: dependency.repository.clone(), name: dependency.name.clone(), version }
    }
}

fn is_variable(text: &str) -> bool {
    text.contains("{{") || text.contains("${")
}

/// Whether it is an environment of its own, which is built by itself.
fn is_environment(object: &Document) -> bool {
    matches!(
        kind_of(object),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") | ("argoproj.io", "Application" | "ApplicationSet")
    )
}
