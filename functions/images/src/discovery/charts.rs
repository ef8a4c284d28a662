//! The charts of a repository, with the charts that they depend on.

mod templates;

use foldhash::HashMap;
use sdk::path;

pub use self::templates::Templates;
use super::links::{Holding, Link, Located};
use super::source::Source;

pub const CHART_FILE: &str = "Chart.yaml";
/// Where a chart of `apiVersion: v1` lists its dependencies.
pub const REQUIREMENTS_FILE: &str = "requirements.yaml";
pub const VALUES_FILE: &str = "values.yaml";

/// What one of a chart's files says about it, or all of them.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub name: String,
    pub app_version: Option<String>,
    /// Whether it only has named templates for others, and so is never installed.
    pub is_library: bool,
    pub templates: Templates,
    pub dependencies: Vec<Dependency>,
    /// The source that is its `Chart.yaml`, and those of all its files.
    pub described_in: Option<usize>,
    pub sources: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Dependency {
    pub name: String,
    /// The key under which the parent's values configure it.
    pub key: String,
    pub repository: String,
    pub version: String,
    /// `None` if it is not in the repository.
    pub directory: Option<String>,
    /// The source and the line that declare it.
    pub declared_at: (usize, usize),
}

impl Dependency {
    /// Where a `file://` dependency of the chart in `directory` is.
    pub fn local_path(&self, directory: &str) -> Option<String> {
        Some(Link::from_directory(directory, self.repository.strip_prefix("file://")?).text().into())
    }
}

impl Chart {
    /// Makes `source` the description of the chart in its directory.
    pub fn describe(root: &Located, source: &mut Source) {
        let text = |node: &Located, key| node.text(&[key]).unwrap_or_default().to_owned();
        let mut chart = Self {
            name: text(root, "name"),
            app_version: root.text(&["appVersion"]).map(Into::into),
            is_library: root.text(&["type"]) == Some("library"),
            ..Self::default()
        };
        for item in root.all(&["dependencies"]) {
            let Some(name) = item.text(&["name"]) else { continue };
            let holds = Holding::Chart { name: name.into(), version: text(&item, "version") };
            source.oci_addresses.extend(item.oci_address(&["repository"], "oci://", holds));
            chart.dependencies.push(Dependency {
                name: name.into(),
                key: item.text(&["alias"]).unwrap_or(name).into(),
                repository: text(&item, "repository"),
                version: text(&item, "version"),
                directory: None,
                declared_at: (0, item.node.line()),
            });
        }
        source.chart = Some(Box::new((path::directory(&source.file).into(), chart)));
    }
}

/// By their directories. That of a chart in an archive continues the archive's path.
#[derive(Default)]
pub struct Charts(HashMap<String, Chart>);

/// The chart whose `charts/` holds the one in `directory`, as it is or in an archive.
fn holder_of(directory: &str) -> Option<&str> {
    let above = path::directory(directory);
    let above = if above.ends_with(".tgz") { path::directory(above) } else { above };
    (path::file_name(above) == "charts").then(|| path::directory(above))
}

impl Charts {
    pub fn among(sources: &[Source]) -> Self {
        let mut charts = HashMap::<String, Chart>::default();
        for (number, source) in sources.iter().enumerate() {
            let Some((directory, part)) = source.chart.as_deref() else { continue };
            let chart = charts.entry(directory.clone()).or_default();
            if source.file == path::join(directory, CHART_FILE) {
                (chart.name, chart.app_version) = (part.name.clone(), part.app_version.clone());
                (chart.is_library, chart.described_in) = (part.is_library, Some(number));
            }
            chart.sources.push(number);
            chart.templates.add(&part.templates);
            let declared = |dependency: &Dependency| Dependency {
                declared_at: (number, dependency.declared_at.1),
                ..dependency.clone()
            };
            chart.dependencies.extend(part.dependencies.iter().map(declared));
        }
        charts.retain(|_, chart| chart.described_in.is_some());
        let mut names: Vec<_> =
            charts.iter().map(|(directory, chart)| (directory.clone(), chart.name.clone())).collect();
        names.sort_unstable();
        let is_chart = |directory: &String| names.binary_search_by_key(&directory, |known| &known.0).is_ok();
        for (directory, chart) in &mut charts {
            chart.templates.finish();
            for dependency in &mut chart.dependencies {
                dependency.directory = dependency.local_path(directory).filter(is_chart);
            }
        }
        for (directory, name) in &names {
            let Some(parent) = holder_of(directory).and_then(|holder| charts.get_mut(holder)) else {
                continue;
            };
            // Helm takes every chart in `charts/`, whether it is declared or not.
            if !parent.dependencies.iter().any(|dependency| dependency.name == *name) {
                parent.dependencies.push(Dependency {
                    name: name.clone(),
                    key: name.clone(),
                    ..Dependency::default()
                });
            }
            for dependency in parent.dependencies.iter_mut().filter(|dependency| dependency.name == *name) {
                dependency.directory.get_or_insert_with(|| directory.clone());
            }
        }
        Self(charts)
    }

    pub fn get(&self, directory: &str) -> Option<&Chart> {
        self.0.get(directory)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether Helm takes it as a part of another chart, because of where it lies.
    pub fn is_subchart(&self, directory: &str) -> bool {
        holder_of(directory).is_some_and(|holder| self.0.contains_key(holder))
    }

    /// The directory of the nearest chart that holds `file`.
    pub fn around<'f>(&self, file: &'f str) -> Option<&'f str> {
        path::ancestors(file).find(|directory| self.0.contains_key(*directory))
    }

    /// A chart and all that it depends on, each after its own dependencies, and with the keys under which
    /// the first one's values configure it.
    pub fn family<'c>(&'c self, directory: &'c str) -> Vec<(&'c str, Vec<&'c str>)> {
        let mut family = Vec::new();
        self.add_family(directory, &mut Vec::new(), &mut Vec::new(), &mut family);
        family
    }

    fn add_family<'c>(
        &'c self,
        directory: &'c str,
        keys: &mut Vec<&'c str>,
        chain: &mut Vec<&'c str>,
        family: &mut Vec<(&'c str, Vec<&'c str>)>,
    ) {
        /// Charts that depend on each other many times over would otherwise make a family without end.
        const LARGEST_FAMILY: usize = 1000;
        let Some(chart) = self.get(directory).filter(|_| !chain.contains(&directory)) else { return };
        chain.push(directory);
        for dependency in &chart.dependencies {
            if let Some(below) = dependency.directory.as_deref().filter(|_| family.len() < LARGEST_FAMILY) {
                keys.push(&dependency.key);
                self.add_family(below, keys, chain, family);
                keys.pop();
            }
        }
        chain.pop();
        family.push((directory, keys.clone()));
    }
}
