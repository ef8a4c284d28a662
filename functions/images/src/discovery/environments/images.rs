//! The images that one environment builds, worked out without running its tools.

use foldhash::HashSet;

use super::{Content, Environment, Kind};
use crate::discovery::builds::{Flow, Id, Item, Tracer};
use crate::discovery::{Inventory, values};
use crate::image::Image;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BuiltImage {
    pub image: Image,
    /// Where it runs, in words that are the same in each environment: a container, or a key of values.
    pub role: String,
    /// The last place that has a say in it.
    pub(in crate::discovery) place: Id,
    /// Whether that is outside the named paths.
    pub(in crate::discovery) is_fixed: bool,
}

impl Inventory {
    /// The images of the named files that none of the named paths' environments builds, by source.
    pub fn loose_images(&self) -> Vec<(usize, BuiltImage)> {
        let built = self.contents(self.reached_environments());
        let is_loose = |source| {
            self.is_named(source) && !built.sources.contains(&source) && self.declared_in(source).is_empty()
        };
        let loose = self.places().filter(|(id, _)| is_loose(id.0)).filter_map(|(id, place)| {
            Some((
                id.0,
                BuiltImage { image: place.sure_image()?, role: place.role(), place: id, is_fixed: false },
            ))
        });
        loose.collect()
    }
}

/// Follows environments' images. It remembers each base, so that asking for many overlays is cheap.
pub struct Follower<'i> {
    inventory: &'i Inventory,
    tracer: Tracer<'i>,
}

/// A release that a kustomization builds, and the paths of its values that patches set.
pub(in crate::discovery) struct Patched<'i> {
    pub release: &'i Environment,
    pub paths: HashSet<String>,
}

impl<'i> Follower<'i> {
    pub fn new(inventory: &'i Inventory) -> Self {
        Self { inventory, tracer: Tracer::of_all_images(inventory) }
    }

    /// Sorted, and each once.
    pub fn images(&mut self, environment: &Environment) -> Vec<BuiltImage> {
        let inventory = self.inventory;
        let items = self.items(environment);
        let mut images = Vec::new();
        for item in &items {
            let Some(origin) = item.origin else { continue };
            let role = inventory.place(origin).role();
            let place = item.entry.unwrap_or(origin);
            images.push(BuiltImage { image: item.image.clone(), role, place, is_fixed: item.is_fixed });
        }
        let own =
            environment.is_of_chart().then(|| Patched { release: environment, paths: HashSet::default() });
        for Patched { release, paths } in self.releases(environment, &items).into_iter().chain(own) {
            let is_whole = std::ptr::eq(release, environment);
            for effective in values::effective(inventory, release) {
                // The values in a release's own file have come through the kustomization already.
                let is_among_items = !is_whole && effective.place.0 == release.source;
                let Some(image) = effective.parts.image() else { continue };
                if is_among_items || paths.contains(&effective.path) {
                    continue;
                }
                let (role, place) = (format!("values {}", effective.path), effective.place);
                let mut built = BuiltImage { image, role, place, is_fixed: !inventory.is_named(place.0) };
                self.post_render(release, &mut built);
                images.push(built);
            }
        }
        images.retain(|built| crate::reference::is_name(&built.image.name) && !built.image.is_built_by_ko());
        images.sort_unstable();
        images.dedup();
        images
    }

    /// Applies the entries of a Flux post-renderer, or of the kustomization that inflates the chart.
    fn post_render(&self, release: &Environment, built: &mut BuiltImage) {
        let Some((source, build)) = release.build.filter(|_| release.is_release()) else { return };
        for &entry in &self.inventory.sources[source].builds[build].overrides {
            let matching =
                self.inventory.place((source, entry)).entry().filter(|found| found.matches(&built.image));
            if let Some(found) = matching {
                (built.image, built.place) = (found.apply(&built.image), (source, entry));
                built.is_fixed &= !self.inventory.is_named(source);
            }
        }
    }

    /// What comes out of the environment's kustomizations and plain manifests.
    pub(in crate::discovery) fn items(&mut self, environment: &Environment) -> Vec<Item> {
        match (environment.build, &environment.content) {
            _ if environment.is_of_chart() => Vec::new(),
            (Some(build), _) => self.tracer.result(build).items(),
            (None, Content::Directory(directory)) => {
                let mut flow = Flow::default();
                self.tracer.include(directory, &mut flow);
                flow.items()
            }
            (None, _) => Vec::new(),
        }
    }

    /// Whether an item comes from a kustomization in the named paths, which gets the entry for it.
    pub(in crate::discovery) fn is_left_to_a_base(&mut self, environment: &Environment, item: &Item) -> bool {
        environment.build.is_some_and(|build| self.tracer.is_left_to_a_base(build, item))
    }

    /// The same for a release, and the patch for it.
    pub(in crate::discovery) fn is_release_of_a_base(
        &self,
        environment: &Environment,
        release: &Environment,
    ) -> bool {
        let inventory = self.inventory;
        let bases = environment.build.into_iter().flat_map(|build| self.tracer.named_bases(build));
        inventory
            .contents(bases.flat_map(|base| inventory.declared_in(base.0)))
            .sources
            .contains(&release.source)
    }

    /// The releases among the resources of an environment, whose `items` these are.
    pub(in crate::discovery) fn releases(
        &self,
        environment: &Environment,
        items: &[Item],
    ) -> Vec<Patched<'i>> {
        let inventory = self.inventory;
        if environment.is_of_chart() || !inventory.has_releases {
            return Vec::new();
        }
        let sources = inventory.contents([environment]).sources;
        let declared = sources.into_iter().flat_map(|source| inventory.declared_in(source));
        let patched = |release: &'i Environment| {
            let name = sdk::path::file_name(&release.name);
            let of_patches =
                items.iter().filter_map(|item| item.origin).filter(|origin| origin.0 != release.source);
            let values = of_patches.filter_map(|origin| inventory.place(origin).in_values());
            let own = values.filter(|values| {
                release.kind == Kind::HelmRelease && values.release.as_deref() == Some(name)
            });
            Patched { release, paths: own.map(|values| values.path.to_string()).collect() }
        };
        declared.filter(|found| found.is_release()).map(patched).collect()
    }
}
