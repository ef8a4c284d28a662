//! A Kptfile's pipeline, as data.

use std::collections::BTreeMap;

use sdk::annotations::{LEGACY_PATH, PATH};
use sdk::{Resource, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use yaml::Node;

use super::Program;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pipeline {
    pub mutators: Vec<Function>,
    pub validators: Vec<Function>,
}

/// One entry of a pipeline, or the function that `kweave eval` runs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Function {
    exec: Option<String>,
    image: Option<String>,
    /// An exact tag or a range of versions, in place of the image's own tag.
    tag: Option<String>,
    pub config_path: Option<String>,
    /// Read from the Kptfile's own nodes, which keep its order and its lines.
    config_map: Option<IgnoredAny>,
    pub selectors: Vec<Selector>,
    pub exclude: Vec<Selector>,
    #[serde(rename = "name")]
    _name: Option<String>,
}

/// It matches the resources that have all that it gives.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Pipeline {
    pub fn of(kptfile: &Resource) -> Result<Self> {
        let known = [
            "apiVersion",
            "kind",
            "metadata",
            "upstream",
            "upstreamLock",
            "info",
            "pipeline",
            "inventory",
            "status",
        ];
        kptfile.check_fields(&known)?;
        Ok(kptfile.field("pipeline")?.unwrap_or_default())
    }

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.mutators.iter().chain(&self.validators)
    }
}

impl Function {
    pub fn new(exec: Option<String>, image: Option<String>, tag: Option<String>) -> Self {
        Self { exec, image, tag, ..Self::default() }
    }

    pub fn program(&self) -> std::result::Result<Program<'_>, String> {
        match (&self.exec, &self.image) {
            (Some(_), Some(_)) => Err("a function has both exec and image; keep one".into()),
            _ if self.config_path().is_some() && self.config_map.is_some() => {
                Err("a function has both configPath and configMap; keep one".into())
            }
            (exec, image) => {
                Program::of(exec.as_deref(), image.as_deref()).ok_or("a function needs exec or image".into())
            }
        }
    }

    pub fn config_path(&self) -> Option<&str> {
        self.config_path.as_deref().filter(|path| !path.is_empty())
    }

    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref().filter(|tag| !tag.is_empty())
    }

    /// Runs `work` on the resources that its selectors take, and puts the results in their places.
    pub fn on_selected(
        &self,
        resources: &mut Vec<Resource>,
        work: impl FnOnce(&mut Vec<Resource>) -> Result<()>,
    ) -> Result<()> {
        if self.selectors.is_empty() && self.exclude.is_empty() {
            return work(resources);
        }
        let is_taken: Vec<_> = resources.iter().map(|resource| self.takes(resource)).collect();
        let with_marks = resources.iter().zip(&is_taken);
        let mut taken =
            with_marks.filter(|(_, is_taken)| **is_taken).map(|(resource, _)| resource.clone()).collect();
        work(&mut taken)?;
        // Each goes back where it was, so that new resources keep their order in their files.
        let (mut results, mut is_taken) = (taken.into_iter().peekable(), is_taken.into_iter());
        let put_back = |old: Resource| match is_taken.next() {
            Some(true) => results.next_if(|new| new.position() == old.position()),
            _ => Some(old),
        };
        *resources = std::mem::take(resources).into_iter().filter_map(put_back).collect();
        resources.extend(results);
        Ok(())
    }

    fn takes(&self, resource: &Resource) -> bool {
        let mut exclusions = self.exclude.iter().filter(|exclusion| **exclusion != Selector::default());
        (self.selectors.is_empty() || self.selectors.iter().any(|selector| selector.matches(resource)))
            && !exclusions.any(|exclusion| exclusion.matches(resource))
    }
}

impl Selector {
    fn matches(&self, resource: &Resource) -> bool {
        let identity = resource.identity();
        let is = |wanted: &Option<String>, actual: &str| {
            wanted.as_deref().is_none_or(|wanted| wanted.is_empty() || wanted == actual)
        };
        let value = |field, key: &str| match key {
            PATH | LEGACY_PATH if field == "annotations" => resource.path(),
            _ => {
                resource.root().at(&["metadata", field, key]).ok().flatten().and_then(Node::text_even_if_null)
            }
        };
        let has_all = |field, wanted: &BTreeMap<String, String>| {
            wanted.iter().all(|(key, wanted)| value(field, key) == Some(wanted))
        };
        is(&self.api_version, &identity.api_version)
            && is(&self.kind, &identity.kind)
            && is(&self.name, &identity.name)
            && is(&self.namespace, &identity.namespace)
            && has_all("labels", &self.labels)
            && has_all("annotations", &self.annotations)
    }
}
