//! Frozen sites, whose output does not change.
//!
//! A site is frozen by a Freeze resource in `frozen/<site id>.yaml`. That is outside the site, so it
//! is no input of the site's deployments and outlives the site. With one file for each site, two
//! branches that freeze different sites merge cleanly.

use std::collections::BTreeMap;

use sdk::{API_VERSION, GROUP, Resource, Result, path};
use serde::{Deserialize, Serialize};
use yaml::Digest;

pub const KIND: &str = "Freeze";
pub const NAME: &str = "freeze";
pub const DIRECTORY: &str = "frozen";

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FreezeSpec {
    pub reason: Option<String>,
    /// The digest of the site's output when it was frozen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// A commit of the shipped branch. The site gets back the output that it had there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<String>,
    /// The same for single deployments, by name. Unless one of the two fields above is there too,
    /// the site's other deployments are not frozen.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub deployments: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Freeze {
    pub resource: Resource,
    pub spec: FreezeSpec,
    /// [`FreezeSpec::output`], checked.
    pub output: Option<Digest>,
}

/// By the site's ID.
pub type Freezes = BTreeMap<String, Freeze>;

impl FreezeSpec {
    pub fn holds_whole_site(&self) -> bool {
        self.deployments.is_empty() || self.output.is_some() || self.rollback.is_some()
    }

    pub fn holds(&self, name: &str) -> bool {
        self.holds_whole_site() || self.deployments.contains_key(name)
    }

    /// Holds the whole site at this commit of the shipped branch, unless it is held at another. A digest cannot do
    /// that beside a rollback, which changes the output.
    pub fn hold_at(&mut self, commit: &str) {
        self.output = None;
        self.rollback.get_or_insert_with(|| commit.into());
    }

    pub fn is_rollback(&self) -> bool {
        self.rollback.is_some() || !self.deployments.is_empty()
    }
}

fn is_freeze(resource: &Resource) -> bool {
    resource.is(GROUP, KIND)
}

/// The directory may hold other things, but a slip must not thaw a site in silence.
fn is_meant_as_freeze(resource: &Resource) -> bool {
    resource.name() == NAME || strsim::osa_distance(&resource.identity().kind.to_lowercase(), NAME) <= 2
}

/// The site that a Freeze is for, if it lies in `directory`, where a fleet keeps them.
fn site_of<'r>(freeze: &'r Resource, directory: &str) -> Option<&'r str> {
    Some(path::below(directory, freeze.file())?.rsplit_once('.')?.0)
}

/// Those of the fleet at `root`.
pub fn find<'r>(root: &str, resources: impl Iterator<Item = &'r Resource>) -> Result<Freezes> {
    let (directory, mut freezes) = (path::join(root, DIRECTORY), Freezes::new());
    for resource in resources {
        let Some(site) = site_of(resource, &directory) else { continue };
        if !is_meant_as_freeze(resource) {
            continue;
        }
        if !is_freeze(resource) {
            let advice = format!("to freeze {site}, write apiVersion: {API_VERSION} and kind: {KIND}");
            return Err(resource.error(advice));
        }
        if let Some(other) = freezes.insert(site.into(), read(resource)?) {
            let file = other.resource.file();
            return Err(resource.error(format!("{site} has another Freeze, in {file}; keep one")));
        }
    }
    Ok(freezes)
}

fn read(resource: &Resource) -> Result<Freeze> {
    resource.check_fields(&["apiVersion", "kind", "metadata", "spec"])?;
    let spec: FreezeSpec = resource.spec()?;
    let damaged =
        || resource.error("this is not a digest; remove it, and freeze the site again").at("spec.output");
    let output = spec.output.as_deref().map(|text| Digest::parse(text).ok_or_else(damaged)).transpose()?;
    Ok(Freeze { resource: resource.clone(), spec, output })
}

/// A Freeze anywhere else would leave its site unprotected in silence.
pub fn refuse_strays(roots: &[&str], resources: &[Resource]) -> Result<()> {
    let is_stray =
        |freeze: &&Resource| roots.iter().all(|root| site_of(freeze, &path::join(root, DIRECTORY)).is_none());
    match resources.iter().filter(|resource| is_freeze(resource)).find(is_stray) {
        Some(stray) => Err(stray.error(format!(
            "a Freeze's file decides its site; move it to {DIRECTORY}/<site id>.yaml, beside the Fleet"
        ))),
        None => Ok(()),
    }
}
