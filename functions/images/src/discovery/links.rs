//! What kustomizations, Flux's objects and Argo CD's refer to: the inputs of their `images`, the files
//! that they give a meaning, and their charts.

use std::ops::Range;

use sdk::path;
use yaml::Node;

use super::place::Owner;
use super::shapes::{self, Tool};
use super::source::{Role, Source};

/// Something that applies `images` entries to what it gathers.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub stage: Stage,
    /// Files and directories. Those of a deployer are from some directory above its file.
    pub inputs: Vec<String>,
    /// Components and transformers.
    pub steps: Vec<String>,
    /// Whether it also gathers something that is not in the repository.
    pub has_remote_input: bool,
    /// Its own places in its source, such as those of inline patches, and those which are its entries.
    pub places: Range<usize>,
    pub overrides: Vec<usize>,
    /// That of the Helm values in it.
    pub owner: Owner,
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

/// A chart whose default images may be out of sight.
#[derive(Clone, Debug)]
pub struct ChartUse {
    pub name: String,
    /// Where it is if it is in the repository, from some directory above the file.
    pub path: String,
    pub line: usize,
}

fn is_remote(link: &str) -> bool {
    let host = link.split('/').next().unwrap_or_default();
    link.contains("://") || link.starts_with("git@") || shapes::NOT_REGISTRIES.contains(&host)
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

fn text<'a>(node: Node<'a>, keys: &[&str]) -> Option<&'a str> {
    node.text_at(keys).ok().flatten()
}

/// Also adds to `source` the files and charts that the object names.
pub fn read(tool: Tool, node: Node, line: usize, source: &mut Source) -> Build {
    let mut uses_chart = |name: &str, path: &str| {
        source.chart_uses.push(ChartUse { name: path::file_name(name).into(), path: path.into(), line });
    };
    match tool {
        Tool::Kustomize => {
            for chart in texts(node, &["helmCharts", "name"]) {
                uses_chart(
                    chart,
                    &path::join(text(node, &["helmGlobals", "chartHome"]).unwrap_or("charts"), chart),
                );
            }
            kustomization(node, source)
        }
        Tool::KustomizeTransformer => Build { stage: Stage::Step, ..Build::default() },
        Tool::FluxKustomization => Build {
            inputs: vec![text(node, &["spec", "path"]).unwrap_or_default().into()],
            ..Build::default()
        },
        Tool::HelmRelease | Tool::HelmChart => {
            let release = text(node, &["metadata", "name"]);
            let named: [&[&str]; 3] =
                [&["spec", "chart", "spec", "chart"], &["spec", "chart", "name"], &["spec", "chart"]];
            let chart = named.into_iter().find_map(|keys| text(node, keys));
            if let Some(name) = chart.or(text(node, &["spec", "chartRef", "name"])) {
                uses_chart(name, name);
            }
            let owner = Owner {
                chart: chart.filter(|chart| chart.contains('/')).map(Into::into),
                release: release.map(Into::into),
            };
            Build { has_remote_input: true, owner, ..Build::default() }
        }
        Tool::ArgoCd => application(node, line, source),
    }
}

fn kustomization(node: Node, source: &mut Source) -> Build {
    let stage = if text(node, &["kind"]) == Some("Component") { Stage::Step } else { Stage::Kustomization };
    let mut build =
        Build { stage, has_remote_input: !nodes(node, &["helmCharts"]).is_empty(), ..Build::default() };
    let directory = path::directory(&source.file).to_owned();
    // A path that leaves the root stays as it is written, and so names no file of the search.
    let from_root = |link: &str| path::resolve(&directory, link).unwrap_or_else(|| link.into());
    source.secret_files.extend(sdk::secrets::generator_files(node).into_iter().map(from_root));
    let mut claim = |link: &str, role| source.claims.push((vec![from_root(link)], role));

    for (lists, links) in
        [(shapes::KUSTOMIZE_INPUTS, &mut build.inputs), (shapes::KUSTOMIZE_STEPS, &mut build.steps)]
    {
        for link in lists.iter().flat_map(|list| texts(node, &[list])).filter(|link| !link.contains('\n')) {
            if is_remote(link) {
                build.has_remote_input = true;
            } else {
                links.push(from_root(link));
                claim(link, Role::Manifests);
            }
        }
    }
    for list in shapes::KUSTOMIZE_PATCHES {
        let files = texts(node, &[list]).into_iter().chain(texts(node, &[list, "path"]));
        for file in files.filter(|file| !file.contains(['\n', '{']) && !is_remote(file)) {
            build.inputs.push(from_root(file));
            claim(file, Role::Data);
        }
    }
    for list in shapes::KUSTOMIZE_GENERATORS {
        for file in texts(node, &[list, "envs"]).into_iter().chain(texts(node, &[list, "env"])) {
            claim(file, Role::Env);
        }
        for entry in texts(node, &[list, "files"]) {
            let file = entry.rsplit('=').next().unwrap_or(entry);
            claim(file, Role::of_generated(entry.split('=').next().unwrap_or(entry), file));
        }
    }
    for file in shapes::KUSTOMIZE_VALUES_FILES.iter().flat_map(|key| texts(node, &["helmCharts", key])) {
        claim(file, Role::Values(None));
    }
    build
}

fn application(node: Node, line: usize, source: &mut Source) -> Build {
    let mut build = Build::default();
    let places: [&[&str]; 4] = [
        &["spec", "source"],
        &["spec", "sources"],
        &["spec", "template", "spec", "source"],
        &["spec", "template", "spec", "sources"],
    ];
    for origin in places.into_iter().flat_map(|keys| nodes(node, keys)) {
        let directory = text(origin, &["path"]);
        build.inputs.extend(directory.map(Into::into));
        let is_helm = !nodes(origin, &["helm"]).is_empty();
        if let Some(chart) = text(origin, &["chart"]).or(directory.filter(|_| is_helm)) {
            source.chart_uses.push(ChartUse {
                name: path::file_name(chart).into(),
                path: chart.into(),
                line,
            });
            build.owner.chart = directory.map(Into::into);
        }
        for file in texts(origin, &["helm", "valueFiles"]) {
            // `$name/` stands for the root of another source.
            let from_source = file.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1.into()));
            let file = from_source.unwrap_or_else(|| path::join(directory.unwrap_or_default(), file));
            let candidates =
                path::ancestors(&source.file).filter_map(|above| path::resolve(above, &file)).collect();
            source.claims.push((candidates, Role::Values(directory.map(Into::into))));
        }
    }
    build
}

/// The dependencies in a `Chart.yaml`.
pub fn dependencies(chart: Node) -> Vec<ChartUse> {
    let named = |dependency: Node| {
        let name = text(dependency, &["name"])?;
        let local =
            text(dependency, &["repository"]).and_then(|repository| repository.strip_prefix("file://"));
        Some(ChartUse {
            name: name.into(),
            path: local.map_or(format!("charts/{name}"), Into::into),
            line: dependency.line(),
        })
    };
    nodes(chart, &["dependencies"]).into_iter().filter_map(named).collect()
}
