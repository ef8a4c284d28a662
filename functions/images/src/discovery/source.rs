//! What one file holds. It is found without looking at any other, so files are searched on all cores.

use foldhash::HashSet;
use sdk::kustomize::is_kustomization_file;
use sdk::path;
use yaml::Document;

use super::charts::{CHART_FILE, Chart, REQUIREMENTS_FILE, Templates};
use super::field::Field;
use super::group::Group;
use super::links::{self, Build, Cut, Declaration, Link, Located, OciAddress, Stage};
use super::location::{Location, Turn};
use super::notes::Cause;
use super::place::{Place, Shape};
use super::shapes::Tool;
use super::text;
use super::values::Layer;
use super::walk::{self, Scene, Walk, is_values_name};

/// How to read what is not a resource. Resources are searched in any file.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Not at all.
    Manifests,
    /// As Helm values.
    Values,
    /// As any data: a patch, or a file for a ConfigMap.
    Data,
    Env,
    /// As text, whose images can only be reported.
    Text,
}

impl Role {
    /// Of a file that a generator puts under `key`.
    pub(super) fn of_generated(key: &str, file: &str) -> Self {
        if is_values_name(path::file_name(key)) || is_values_name(path::file_name(file)) {
            Self::Values
        } else if path::is_resource_file(file) || path::is_resource_file(key) {
            Self::Data
        } else {
            Self::Text
        }
    }
}

/// What a file is to the paths that the user named.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scope {
    #[default]
    Named,
    /// It is outside them, or in an archive. It is never edited, but they may build it, or it them.
    Context,
    /// The same, but the user wants to hear nothing of its images.
    Excluded,
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// From the root; empty for a stream.
    pub file: String,
    pub scope: Scope,
    /// The paths among its [`Source::listed_paths`] that cannot be read.
    pub missing_links: Vec<String>,
    /// Whether it is a file of Helm values.
    pub is_values: bool,
    /// The files that it gives a meaning: each the first of some paths that exists.
    pub claims: Vec<(Vec<String>, Role)>,
    /// The files that its `secretGenerator` reads.
    pub secret_files: Vec<String>,
    /// Whether it holds data that its role left unsearched.
    pub has_unsearched_data: bool,
    pub is_encrypted: bool,
    pub(crate) places: Vec<Place>,
    /// Those of `local-config` resources. They count only if a kustomization builds from the file.
    pub(super) local_places: Vec<Place>,
    pub(super) builds: Vec<Build>,
    pub(super) declarations: Vec<Declaration>,
    pub(super) layers: Vec<Layer>,
    pub(super) cuts: Vec<Cut>,
    pub(super) oci_addresses: Vec<OciAddress>,
    /// What it says about the chart in that directory.
    pub(super) chart: Option<Box<(String, Chart)>>,
}

impl Source {
    /// For a file that holds nothing of interest.
    pub fn empty(file: &str) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    /// Whether a file of this name and content must be parsed.
    pub fn may_matter(file: &str, text: &str, role: &Role) -> bool {
        text::may_hold_image(text.as_bytes())
            || *role == Role::Values
            || tool_of_file(file).is_some()
            || path::file_name(file) == CHART_FILE
            || ["fluxcd.io/", "argoproj.io/", "crossplane.io/", "helm.cattle.io/"]
                .iter()
                .any(|group| text.contains(group))
    }

    /// Whether it holds a kustomization, or an object of a tool such as Flux or Argo CD.
    pub fn has_tool_objects(&self) -> bool {
        !self.builds.is_empty()
    }

    /// The files and directories that it lists as a kustomization.
    pub fn listed_paths(&self) -> impl Iterator<Item = &str> {
        self.listed().filter_map(|link| if let Link::At(path) = link { Some(path.as_str()) } else { None })
    }

    /// The addresses that it lists as a kustomization.
    pub fn remote_inputs(&self) -> impl Iterator<Item = &str> {
        self.listed()
            .filter_map(|link| if let Link::Remote(address) = link { Some(address.as_str()) } else { None })
    }

    fn listed(&self) -> impl Iterator<Item = &Link> {
        let builds = self.builds.iter().filter(|build| build.stage != Stage::Deployer);
        builds.flat_map(|build| build.inputs.iter().chain(&build.steps))
    }

    /// The paths of all that it is built from, as far as it tells them exactly.
    pub fn linked_paths(&self) -> Vec<String> {
        let claimed = self
            .claims
            .iter()
            .filter_map(|(paths, _)| if let [path] = &paths[..] { Some(path.clone()) } else { None });
        let declared = self
            .declarations
            .iter()
            .filter_map(|own| if let Link::At(path) = &own.content { Some(path.clone()) } else { None });
        let of_chart = self
            .chart
            .iter()
            .flat_map(|own| own.1.dependencies.iter().filter_map(|dependency| dependency.local_path(&own.0)));
        claimed.chain(declared).chain(of_chart).collect()
    }

    /// Whether only the whole repository tells what it builds: it holds values for some chart, or has a
    /// path from the repository's top.
    pub fn needs_repository(&self) -> bool {
        let has_path_from_top = |own: &Declaration| matches!(own.content, Link::FromTop(_)) || own.is_chart;
        self.is_values || !self.layers.is_empty() || self.declarations.iter().any(has_path_from_top)
    }

    pub fn of_documents(file: &str, documents: &[Document], role: &Role) -> Self {
        Self::with_selection(file, documents, role, &HashSet::default())
    }

    pub(crate) fn with_selection(
        file: &str,
        documents: &[Document],
        role: &Role,
        selected: &HashSet<Location>,
    ) -> Self {
        let mut source = Self::empty(file);
        let is_chart_file = [CHART_FILE, REQUIREMENTS_FILE].contains(&path::file_name(file));
        let has_resources = || documents.iter().any(|document| walk::kind_of(document.root()).is_some());
        source.is_values =
            *role == Role::Values && !is_chart_file && tool_of_file(file).is_none() && !has_resources();
        if source.is_values && documents.iter().all(|document| document.root().is_null()) {
            let at = Location(vec![Turn::Document(0)]);
            source.layers.push(Layer { at, places: 0..0, global_registry: None, allows_other_images: None });
        }
        for (number, root) in documents.iter().map(Document::root).enumerate() {
            source.is_encrypted |= sdk::is_encrypted(root);
            let (first, layers) = (source.places.len(), source.layers.len());
            let mut walk = Walk { source: &mut source, at: Location(vec![Turn::Document(number)]), selected };
            match (walk::kind_of(root), role) {
                _ if !root.is_mapping() && !root.is_sequence() => {}
                (None, _) if let Some(tool) = tool_of_file(file) => {
                    walk.tool_object(tool, root, Scene::default())
                }
                (None, _) if is_chart_file => {
                    Chart::describe(&Located { node: root, at: walk.at, lines_before: 0 }, &mut source);
                }
                (Some((group, kind)), Role::Manifests | Role::Data | Role::Values) => {
                    let builds = walk.source.builds.len();
                    walk.object(root, Scene::default());
                    if walk::is_local(root)
                        && walk::tool_of(group, kind).is_none()
                        && source.builds.len() == builds
                    {
                        source.local_places.extend(source.places.drain(first..));
                        source.layers.truncate(layers);
                    }
                }
                (_, Role::Values) => walk.values(root, None, Scene::default()),
                (_, Role::Data) => {
                    walk.object(root, Scene::default());
                    source.cuts.extend(links::splits_in(root));
                }
                _ => source.has_unsearched_data = true,
            }
        }
        source
    }

    pub fn of_env(file: &str, text: &str) -> Self {
        let fields: Vec<_> =
            text.lines().enumerate().filter_map(|(index, line)| Field::of_env_line(index, line)).collect();
        let mut source = Self::empty(file);
        source.is_encrypted = fields.iter().any(|field| field.name == "sops_mac");
        let mut walk = Walk { source: &mut source, at: Location::default(), selected: &HashSet::default() };
        Group::read(&mut walk, &fields, None, Scene::default());
        source
    }

    pub fn of_text(file: &str, text: &str) -> Self {
        let place = |(line, image)| Place::in_text(line + 1, Location::default(), image);
        Self { places: text::mentions(text).into_iter().map(place).collect(), ..Self::empty(file) }
    }

    /// A template of the chart in `directory`.
    pub fn of_template(file: &str, directory: &str, text: &str) -> Self {
        Self {
            chart: Some(Box::new((
                directory.into(),
                Chart { templates: Templates::of(text), ..Chart::default() },
            ))),
            ..Self::empty(file)
        }
    }

    /// Makes its images ones that are reported, for this reason, and not changed.
    pub fn only_report(&mut self, why: &'static str) {
        for place in &mut self.places {
            place.shape = match place.sure_image() {
                Some(image) => Shape::Unclear {
                    text: image.to_string(),
                    image: Some(image),
                    cause: Cause::StrayValues,
                    why,
                },
                None => Shape::Denied,
            };
        }
    }
}

/// The tool that reads a file of this name, although it has no `kind`.
fn tool_of_file(file: &str) -> Option<Tool> {
    match path::file_name(file) {
        _ if is_kustomization_file(file) => Some(Tool::Kustomize),
        "fleet.yaml" | "fleet.yml" => Some(Tool::Fleet),
        name if name.starts_with(".argocd-source") => Some(Tool::ArgoCdSource),
        _ => None,
    }
}
