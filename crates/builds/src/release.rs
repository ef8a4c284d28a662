//! A chart with its values, as each tool would hand them to Helm.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kweave_images::discovery::{Cause, Content, Environment, Kind};
use sdk::path;
use serde_json::{Value as Json, json};
use yaml::Document;

use crate::Fault;
use crate::cache::RemoteChart;
use crate::output::{self, kind_of, text_at};
use crate::sources::Sources;
use crate::workshop::Workshop;

#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// A directory or an archive.
    pub chart: PathBuf,
    /// The lowest layer first.
    pub values: Vec<Values>,
    /// Flags such as `--set=a=b`.
    pub settings: Vec<String>,
    /// What each of Flux's post-renderers gives kustomize.
    pub post_renderers: Vec<Json>,
    pub secrets: Vec<String>,
}

#[derive(Clone)]
pub enum Values {
    /// By its path in the repository.
    File(String),
    Text(String),
}

impl Values {
    /// From a mapping, or from a string that holds one.
    pub fn inline(values: &Json) -> Option<Self> {
        match values {
            Json::Object(_) => Some(Self::Text(values.to_string())),
            Json::String(text) => Some(Self::Text(text.clone())),
            _ => None,
        }
    }
}

pub fn text(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn first_text(values: &[&Json]) -> String {
    values.iter().map(|value| text(value)).find(|text| !text.is_empty()).unwrap_or_default()
}

fn setting(key: &Json, value: &str, is_string: bool) -> String {
    format!("--set{}={}={}", if is_string { "-string" } else { "" }, text(key), value.replace(',', "\\,"))
}

impl Workshop<'_> {
    pub fn release_of(&self, environment: &Environment) -> Result<Release, Fault> {
        let file = self.builder.file_of(environment.source);
        let files =
            environment.values_files.iter().map(|&source| Values::File(self.builder.file_of(source).into()));
        if environment.kind == Kind::Chart {
            let chart = self.local_chart(environment.chart().unwrap_or_default())?;
            return Ok(Release { chart, values: files.collect(), ..Release::default() });
        }
        let declaration = self.declaration(environment)?;
        if let Some(release) = self.release_in(&declaration.document, &declaration.neighbours, file) {
            return release;
        }
        let (object, part) = (&declaration.object, &declaration.part);
        let (mut release, remote) = match environment.kind {
            Kind::Application => application(object, part, files.collect()),
            Kind::FleetTarget => fleet_target(object, part, path::directory(file)),
            _ => inflated_chart(part, files.collect()),
        };
        release.secrets = sdk::secrets::values_of(&declaration.document);
        release.chart = match &environment.content {
            Content::Chart(directory) => self.local_chart(directory)?,
            _ => self.remote_chart(&remote)?,
        };
        Ok(release)
    }

    /// `None` unless `object` is a HelmRelease or a HelmChart. `built` are the objects that come with it,
    /// and `file` is where its paths count from.
    pub fn release_in(
        &self,
        object: &Document,
        built: &[Document],
        file: &str,
    ) -> Option<Result<Release, Fault>> {
        let release = match kind_of(object) {
            ("helm.toolkit.fluxcd.io", "HelmRelease") => {
                self.helm_release(&object.root().to_json(), built, file)
            }
            ("helm.cattle.io", "HelmChart") => self.helm_chart(&object.root().to_json()),
            _ => return None,
        };
        Some(release.map(|mut release| {
            release.secrets.extend(sdk::secrets::values_of(object));
            release
        }))
    }

    fn helm_release(&self, object: &Json, built: &[Document], file: &str) -> Result<Release, Fault> {
        let (spec, metadata) = (&object["spec"], &object["metadata"]);
        let template = &spec["chart"]["spec"];
        let mut release = Release {
            name: first_text(&[&spec["releaseName"], &metadata["name"]]),
            namespace: first_text(&[&spec["targetNamespace"], &metadata["namespace"]]),
            post_renderers: items(&spec["postRenderers"])
                .iter()
                .map(|step| step["kustomize"].clone())
                .collect(),
            ..Release::default()
        };
        let from_top = |relative: &Json, is_there: &dyn Fn(&str) -> bool| {
            path::ancestors(file)
                .filter_map(|above| path::resolve(above, &text(relative)))
                .find(|found| is_there(found))
        };
        release.chart = if matches!(template["sourceRef"]["kind"].as_str(), Some("GitRepository" | "Bucket"))
        {
            let is_file = |file: &str| self.tree.root.join(file).is_file();
            let files = items(&template["valuesFiles"]).iter().filter_map(|file| from_top(file, &is_file));
            release.values.extend(files.map(Values::File));
            let directory =
                from_top(&template["chart"], &|directory| self.builder.inventory.chart(directory).is_some());
            let why =
                || format!("the chart {} is in another Git repository or a bucket", text(&template["chart"]));
            self.local_chart(&directory.ok_or_else(|| Fault::unbuildable(why()))?)?
        } else {
            self.remote_chart(&self.flux_chart(object, built, file)?)?
        };
        items(&spec["valuesFrom"])
            .iter()
            .for_each(|reference| add_values_from(reference, built, &mut release));
        release.values.extend(Values::inline(&spec["values"]));
        Ok(release)
    }

    fn flux_chart(&self, release: &Json, built: &[Document], file: &str) -> Result<RemoteChart, Fault> {
        let (template, whole) = (&release["spec"]["chart"]["spec"], &release["spec"]["chartRef"]);
        let reference = if whole.is_object() { whole } else { &template["sourceRef"] };
        let name = first_text(&[&template["chart"], &whole["name"]]);
        if self.builder.cache.is_none() {
            return Err(Fault::Unbuildable(Cause::UnseenChart, format!("the chart {name} is not here")));
        }
        let sources = self.builder.sources.get_or_init(|| Sources::read(self.builder));
        let source = sources
            .find(reference, &text(&release["metadata"]["namespace"]), built, file)
            .ok_or_else(|| {
                Fault::unbuildable(format!(
                    "no file here holds the {} {}",
                    text(&reference["kind"]),
                    text(&reference["name"])
                ))
            })?;
        let (repository, chosen) = (text(&source["spec"]["url"]), &source["spec"]["ref"]);
        Ok(if whole.is_object() {
            let version = first_text(&[&chosen["digest"], &chosen["semver"], &chosen["tag"]]);
            RemoteChart { repository, name: String::new(), version }
        } else {
            RemoteChart { repository, name, version: text(&template["version"]) }
        })
    }

    fn helm_chart(&self, object: &Json) -> Result<Release, Fault> {
        let spec = &object["spec"];
        let pairs = spec["set"].as_object().into_iter().flatten();
        Ok(Release {
            name: text(&object["metadata"]["name"]),
            namespace: text(&spec["targetNamespace"]),
            chart: self.remote_chart(&remote(&spec["repo"], &spec["chart"], &spec["version"]))?,
            values: Values::inline(&spec["valuesContent"]).into_iter().collect(),
            settings: pairs.map(|(key, value)| setting(&json!(key), &text(value), false)).collect(),
            ..Release::default()
        })
    }
}

/// Either of `repository` and `chart` may be the whole address.
pub fn remote(repository: &Json, chart: &Json, version: &Json) -> RemoteChart {
    let (repository, name, version) = (text(repository), text(chart), text(version));
    if name.contains("://") {
        return RemoteChart { repository: name, name: String::new(), version };
    }
    // Argo CD leaves the scheme out of a registry's address.
    let scheme = if repository.contains("://") || repository.is_empty() { "" } else { "oci://" };
    RemoteChart { repository: [scheme, &repository].concat(), name, version }
}

/// Values that only the cluster has are left out. They are a Secret's as a rule, and give no image.
fn add_values_from(reference: &Json, built: &[Document], release: &mut Release) {
    let is_named = |found: &&Document| {
        reference["kind"] == kind_of(found).1 && reference["name"] == text_at(found, &["metadata", "name"])
    };
    let Some(holder) = built.iter().find(is_named).filter(|found| !sdk::is_encrypted(found.root())) else {
        return;
    };
    let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
    let mut content = [text_at(holder, &["stringData", key]), text_at(holder, &["data", key])].concat();
    if reference["kind"] == "Secret" {
        if let Ok(bytes) = BASE64_STANDARD.decode(text_at(holder, &["data", key]).replace('\n', "")) {
            content = [text_at(holder, &["stringData", key]), &String::from_utf8_lossy(&bytes)].concat();
        }
        release.secrets.extend(sdk::secrets::values_of(holder));
        let documents = output::parse(content.clone().into()).unwrap_or_default();
        release.secrets.extend(documents.iter().flat_map(sdk::secrets::values_of));
    }
    match &reference["targetPath"] {
        Json::Null => release.values.push(Values::Text(content)),
        target => release.settings.push(setting(target, &content, false)),
    }
}

fn application(object: &Json, source: &Json, mut values: Vec<Values>) -> (Release, RemoteChart) {
    let helm = &source["helm"];
    values.extend(Values::inline(&helm["valuesObject"]).or(Values::inline(&helm["values"])));
    let parameter = |item: &Json| {
        setting(
            &item["name"],
            &text(&item["value"]),
            item["forceString"] == true || item["forcestring"] == true,
        )
    };
    let release = Release {
        name: first_text(&[&helm["releaseName"], &object["metadata"]["name"]]),
        namespace: text(&object["spec"]["destination"]["namespace"]),
        values,
        settings: items(&helm["parameters"]).iter().map(parameter).collect(),
        ..Release::default()
    };
    let is_packed = source["chart"].is_string() || text(&source["repoURL"]).starts_with("oci://");
    let repository = if is_packed { &source["repoURL"] } else { &Json::Null };
    (release, remote(repository, &source["chart"], &source["targetRevision"]))
}

fn fleet_target(object: &Json, target: &Json, directory: &str) -> (Release, RemoteChart) {
    let mut values = Vec::new();
    for helm in [&object["helm"], &target["helm"]] {
        values.extend(Values::inline(&helm["values"]));
        values.extend(
            items(&helm["valuesFiles"]).iter().map(|file| Values::File(path::join(directory, &text(file)))),
        );
    }
    let own = |key: &str| json!(first_text(&[&target["helm"][key], &object["helm"][key]]));
    let namespace = first_text(&[&target["namespace"], &object["namespace"], &object["defaultNamespace"]]);
    let release = Release { name: text(&own("releaseName")), namespace, values, ..Release::default() };
    (release, remote(&own("repo"), &own("chart"), &own("version")))
}

/// One of a kustomization's `helmCharts`.
fn inflated_chart(chart: &Json, mut values: Vec<Values>) -> (Release, RemoteChart) {
    let after_first_file = usize::from(chart["valuesFile"].is_string()).min(values.len());
    values.splice(after_first_file..after_first_file, Values::inline(&chart["valuesInline"]));
    let release = Release {
        name: text(&chart["releaseName"]),
        namespace: text(&chart["namespace"]),
        values,
        ..Release::default()
    };
    (release, remote(&chart["repo"], &chart["name"], &chart["version"]))
}
