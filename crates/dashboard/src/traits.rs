//! What each deployment can be searched and selected by.

use std::collections::BTreeSet;

use fleet::{FleetState, SiteState};
use foldhash::HashMap;
use nephio::Area;
use sdk::secrets::Veiled;
use sdk::{Report, Resource, Result, path};

use super::data::Traits;

/// By ID. `approved` is the fleet once it is rendered and approved.
pub fn of_deployments<'s>(state: &'s FleetState, approved: &FleetState) -> Result<HashMap<&'s str, Traits>> {
    let clusters = state.fleet.directory_of(Area::Clusters, "");
    let by_site = yaml::parallel::map(state.sites.values(), |site| {
        let mut traits: HashMap<&str, Traits> = HashMap::default();
        for package in site.deployments.values() {
            let metadata = operate::metadata_of(package, &state.fleet, &mut Report::default());
            traits.insert(
                &package.id,
                Traits { images: BTreeSet::new(), metadata: metadata.into_iter().collect() },
            );
        }
        for version in [site].into_iter().chain(approved.sites.get(&site.id)) {
            add_images(version, &clusters, &mut traits)?;
        }
        // One that is held back has no output to tell of its images.
        for package in site.deployments.values() {
            if let Some(own) = traits.get_mut(package.id.as_str()).filter(|own| own.images.is_empty()) {
                own.images.extend(package.resources.iter().filter(may_have_images).flat_map(images_in));
            }
        }
        Ok(traits)
    });
    Ok(by_site.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn add_images(site: &SiteState, clusters: &str, traits: &mut HashMap<&str, Traits>) -> Result<()> {
    for object in site.objects.iter().filter(may_have_images) {
        let Some(owners) = site.owners(object, path::below(clusters, object.file()).unwrap_or_default())?
        else {
            continue;
        };
        let images = images_in(object);
        for owner in owners.split(',') {
            if let Some(traits) = traits.get_mut(owner) {
                traits.images.extend(images.iter().cloned());
            }
        }
    }
    Ok(())
}

fn may_have_images(object: &&Resource) -> bool {
    object.document().text().contains("image")
}

/// The value of each field `image`, where that is no secret. A chart's may be in parts.
fn images_in(object: &Resource) -> Vec<String> {
    let secrets = Veiled::secret_nodes(object.document());
    let (mut images, mut open) = (Vec::new(), vec![object.root()]);
    while let Some(node) = open.pop() {
        open.extend(node.entries().map(|entry| entry.value).chain(node.items()));
        let Ok(Some(image)) = node.get("image") else { continue };
        let shown =
            |node: Option<yaml::Node>| node.filter(|node| !secrets.contains(node))?.text().map(String::from);
        let part = |key| shown(image.get(key).ok()?);
        images.extend(shown(Some(image)).or_else(|| {
            let name = [part("registry"), Some(part("repository")?)]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("/");
            Some(part("tag").map_or(name.clone(), |tag| format!("{name}:{tag}")))
        }));
    }
    images
}
