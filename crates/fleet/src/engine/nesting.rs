//! A resource file above some sites, such as `sites/eu/region.yaml` above `sites/eu/paris/`, turns them
//! into one site. Their deployments would then be removed.

use std::collections::BTreeSet;

use foldhash::HashSet;
use nephio::kinds::METADATA_GROUP;
use sdk::{Resource, Result, path};

use crate::model::Fleet;
use crate::package::Package;

/// `known` are the IDs of the sites that have had deployments.
pub fn check(fleet: &Fleet, known: &[&str]) -> Result<()> {
    let has_directories =
        |site: &&Package| site.resources.iter().any(|resource| site.file_of(resource).contains('/'));
    let mut nested = fleet.sites.packages().filter(has_directories).peekable();
    let known: HashSet<_> =
        if nested.peek().is_some() { known.iter().copied().collect() } else { HashSet::default() };
    for site in nested {
        let top = site.resources.iter().find(|resource| !site.file_of(resource).contains('/'));
        if let Some((top, inner)) = top.zip(swallowed(site, &known)) {
            return Err(top.error(format!(
                "this file makes all of {} one site, which swallows the site {inner}; move it into each site's own \
                 directory, or out of sites/",
                site.directory
            )));
        }
    }
    Ok(())
}

/// A site may have subdirectories. One is a site of its own if it has had deployments. In a new
/// site, it is one if it describes a Site although another directory has metadata too.
fn swallowed(site: &Package, known: &HashSet<&str>) -> Option<String> {
    let id_of = |resource: &Resource| path::join(&site.id, path::directory(site.file_of(resource)));
    let directories: BTreeSet<_> = site.resources.iter().map(id_of).filter(|id| *id != site.id).collect();
    if let Some(former) = directories.into_iter().find(|id| known.contains(id.as_str())) {
        return Some(former);
    }
    let metadata = || site.resources.iter().filter(|resource| resource.identity().group() == METADATA_GROUP);
    let inner = metadata()
        .filter(|resource| resource.identity().kind == "Site")
        .map(id_of)
        .find(|id| *id != site.id)?;
    (!known.contains(site.id.as_str()) && metadata().any(|other| id_of(other) != inner)).then_some(inner)
}
