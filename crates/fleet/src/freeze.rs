//! Frozen sites, whose output does not change.
//!
//! A site is frozen by a Freeze resource in `frozen/<site id>.yaml`. That is outside the site, so it
//! is no input of the site's deployments and outlives the site. With one file for each site, two
//! branches that freeze different sites merge cleanly.

use std::collections::{BTreeMap, BTreeSet};

use sdk::{API_VERSION, GROUP, Resource, Result, path};
use serde::{Deserialize, Serialize};
use yaml::{Change, Value};

const KIND: &str = "Freeze";
const NAME: &str = "freeze";
const DIRECTORY: &str = "frozen";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct FreezeSpec {
    pub reason: Option<String>,
}

pub struct Freeze {
    pub resource: Resource,
    pub spec: FreezeSpec,
}

/// By the site's ID.
pub type Freezes = BTreeMap<String, Freeze>;

fn is_freeze(resource: &Resource) -> bool {
    resource.is(GROUP, KIND)
}

/// The directory may hold other things, but a slip must not thaw a site in silence.
fn is_meant_as_freeze(resource: &Resource) -> bool {
    resource.name() == NAME || strsim::osa_distance(&resource.identity().kind.to_lowercase(), NAME) <= 2
}

/// The site that a Freeze is for, if it lies where the fleet at `root` keeps them.
fn site_of<'r>(freeze: &'r Resource, root: &str) -> Option<&'r str> {
    let file = path::below(&path::join(root, DIRECTORY), freeze.file())?;
    Some(file.rsplit_once('.')?.0)
}

/// Those of the fleet at `root`.
pub fn find(root: &str, resources: &[Resource]) -> Result<Freezes> {
    let mut freezes = Freezes::new();
    let directory = path::join(root, DIRECTORY);
    for resource in resources.iter().filter(|resource| path::below(&directory, resource.file()).is_some()) {
        let Some(site) = site_of(resource, root).filter(|_| is_meant_as_freeze(resource)) else { continue };
        if !is_freeze(resource) {
            return Err(
                resource.error(format!("to freeze {site}, write apiVersion: {API_VERSION} and kind: {KIND}"))
            );
        }
        resource.check_fields(&["apiVersion", "kind", "metadata", "spec"])?;
        freezes.insert(site.into(), Freeze { resource: resource.clone(), spec: resource.spec()? });
    }
    Ok(freezes)
}

/// A Freeze anywhere else would leave its site unprotected in silence.
pub fn refuse_strays(roots: &[&str], resources: &[Resource]) -> Result<()> {
    let is_stray = |freeze: &&Resource| roots.iter().all(|root| site_of(freeze, root).is_none());
    match resources.iter().filter(|resource| is_freeze(resource)).find(is_stray) {
        Some(stray) => Err(stray.error(format!(
            "a Freeze's file decides its site; move it to {DIRECTORY}/<site id>.yaml, beside the Fleet"
        ))),
        None => Ok(()),
    }
}

/// Freezes these sites of the fleet at `root`. One that is frozen already only takes a new reason.
pub fn add(
    sites: &BTreeSet<&str>,
    reason: Option<&str>,
    root: &str,
    resources: &mut Vec<Resource>,
) -> Result<()> {
    let mut unfrozen = sites.clone();
    for freeze in resources.iter_mut().filter(|resource| is_freeze(resource)) {
        if site_of(freeze, root).is_some_and(|site| unfrozen.remove(site))
            && let Some(reason) = reason
        {
            *freeze = freeze.edited(&Change::set(reason).at(&["spec", "reason"]))?;
        }
    }
    for site in unfrozen {
        let spec = reason.map(|reason| ("spec", Value::mapping([("reason", reason)])));
        let file = path::join(root, &format!("{DIRECTORY}/{site}.yaml"));
        resources.push(Resource::local(KIND, NAME, spec)?.with_path(file));
    }
    Ok(())
}

pub fn remove(sites: &BTreeSet<&str>, root: &str, resources: &mut Vec<Resource>) {
    resources
        .retain(|found| !is_freeze(found) || site_of(found, root).is_none_or(|site| !sites.contains(site)));
}
