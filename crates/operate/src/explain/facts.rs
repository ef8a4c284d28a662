//! A site's metadata, and the file that each value comes from.

use foldhash::HashMap;
use nephio::metadata::{self, Overlay};
use sdk::{GROUP, Report, Resource, path};
use serde::Serialize;

use fleet::Fleet;
use fleet::catalog::Entry;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fact<'a> {
    pub key: &'a str,
    pub value: &'a str,
    /// A file.
    pub origin: &'a str,
    /// Whether that is an overlay, which wins over the site's own files.
    pub is_out_of_band: bool,
}

pub struct Origins<'a> {
    fleet: &'a Fleet,
    /// By a package's directory and a key.
    overlays: HashMap<(String, String), &'a str>,
}

impl<'a> Origins<'a> {
    pub fn new(fleet: &'a Fleet, others: &'a [Resource]) -> Self {
        let mut overlays = HashMap::default();
        for overlay in others.iter().filter(|resource| resource.is(GROUP, Overlay::KIND)) {
            for (package, metadata) in Overlay::packages(overlay).unwrap_or_default() {
                let directory = path::join(fleet.root(), &package);
                overlays.extend(metadata.into_keys().map(|key| ((directory.clone(), key), overlay.file())));
            }
        }
        Self { fleet, overlays }
    }

    /// By key.
    pub fn facts(&self, site: &'a Entry) -> Vec<Fact<'a>> {
        let mut files = HashMap::default();
        for resource in &site.package.resources {
            let keys = metadata::gather([resource], &mut Report::default()).into_keys();
            files.extend(keys.map(|key| (key, resource.file())));
        }
        let directory = &site.package.directory;
        let overlay = self.fleet.overlay.get(directory);
        let fact = |(key, value): (&'a String, &'a String)| {
            let is_out_of_band = overlay.is_some_and(|overlay| overlay.contains_key(key));
            let origin = if is_out_of_band {
                self.overlays.get(&(directory.clone(), key.clone()))
            } else {
                files.get(key)
            };
            Fact { key, value, origin: origin.copied().unwrap_or("an overlay"), is_out_of_band }
        };
        site.metadata.iter().map(fact).collect()
    }
}
