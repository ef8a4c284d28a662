//! What one file holds. It is found without looking at any other, so files are searched on all cores.

use foldhash::HashSet;
use sdk::kustomize::is_kustomization_file;
use sdk::path;
use yaml::Document;

use super::charts::{CHART_FILE, Chart};
use super::field::Field;
use super::group::Group;
use super::links::{self, Build, ChartUse};
use super::location::{Location, Turn};
use super::place::{Owner, Place, Shape};
use super::shapes::Tool;
use super::text;
use super::walk::{self, Scene, Walk, is_values_name};

/// How to read what is not a resource. Resources are searched in any file.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Not at all.
    Manifests,
    /// As Helm values, perhaps for the chart at this path.
    Values(Option<String>),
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
            Self::Values(None)
        } else if path::is_resource_file(file) || path::is_resource_file(key) {
            Self::Data
        } else {
            Self::Text
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// From the root; empty for a stream.
    pub file: String,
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
    pub(super) chart_uses: Vec<ChartUse>,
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
            || matches!(role, Role::Values(_))
            || is_kustomization_file(file)
            || path::file_name(file) == CHART_FILE
            || ["fluxcd.io/", "argoproj.io/"].iter().any(|group| text.contains(group))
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
        for (number, root) in documents.iter().map(Document::root).enumerate() {
            source.is_encrypted |= sdk::is_encrypted(root);
            let first = source.places.len();
            let mut walk = Walk { source: &mut source, at: Location(vec![Turn::Document(number)]), selected };
            match (walk::kind_of(root), role) {
                _ if !root.is_mapping() && !root.is_sequence() => {}
                (None, _) if is_kustomization_file(file) => {
                    walk.tool_object(Tool::Kustomize, root, Scene::default())
                }
                (None, _) if path::file_name(file) == CHART_FILE => {
                    source.chart = Some(Box::new((path::directory(file).into(), Chart::described_by(root))));
                    source.chart_uses = links::dependencies(root);
                }
                (Some((group, kind)), Role::Manifests | Role::Data | Role::Values(_)) => {
                    let builds = walk.source.builds.len();
                    walk.object(root, Scene::default());
                    if walk::is_local(root)
                        && walk::tool_of(group, kind).is_none()
                        && source.builds.len() == builds
                    {
                        source.local_places.extend(source.places.drain(first..));
                    }
                }
                (_, Role::Values(chart)) => {
                    walk.values(root, &Owner { chart: chart.clone(), release: None }, Scene::default())
                }
                (_, Role::Data) => walk.object(root, Scene::default()),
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
        let place = |(line, image): (usize, crate::Image)| {
            Place::unclear(
                line + 1,
                Location::default(),
                &image.to_string(),
                Some(image),
                "it is inside other text",
            )
        };
        Self { places: text::mentions(text).into_iter().map(place).collect(), ..Self::empty(file) }
    }

    /// A template of the chart in `directory`.
    pub fn of_template(file: &str, directory: &str, text: &str) -> Self {
        Self { chart: Some(Box::new((directory.into(), Chart::with_template(text)))), ..Self::empty(file) }
    }

    /// Makes its images ones that are reported, for this reason, and not changed.
    pub fn only_report(&mut self, why: &'static str) {
        for place in &mut self.places {
            place.shape = match place.sure_image() {
                Some(image) => Shape::Unclear { text: image.to_string(), image: Some(image), why },
                None => Shape::Denied,
            };
        }
    }
}
