//! Finds the fleets among some resources, and the package of each resource in them.

use foldhash::{HashMap, HashSet};
use sdk::{GROUP, Resource, path};

use crate::Kinds;
use crate::annotations::{DETACH, PLACEMENT, SYNC};

/// The directories of a fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Area {
    Templates,
    Sites,
    Topologies,
    Deployments,
    Clusters,
    Overrides,
}

impl Area {
    pub const ALL: [Self; 6] =
        [Self::Templates, Self::Sites, Self::Topologies, Self::Deployments, Self::Clusters, Self::Overrides];

    /// Its directory in the fleet of this Fleet resource.
    pub fn below(self, fleet: &Resource) -> String {
        path::join(path::directory(fleet.file()), self.directory())
    }

    pub const fn directory(self) -> &'static str {
        ["templates", "sites", "topologies", "deployments", "clusters", "overrides"][self as usize]
    }
}

/// The path that a package's ID stands for: `:` in an ID is `/` on disk.
pub fn path_of_id(id: &str) -> String {
    id.replace(':', "/")
}

/// The topmost directory below an area that holds a resource file. All of `clusters/` is one,
/// and so is all of `overrides/`.
pub struct PackageDirectory {
    /// Its place in [`Layout::fleets`].
    pub fleet: usize,
    pub area: Area,
    /// Its path below the area; empty for files that lie in the area's own directory.
    pub id: String,
    /// Its path from the root.
    pub path: String,
}

#[derive(Default)]
pub struct Layout {
    /// The Fleet resources, by their places among the resources, in the order of their paths.
    pub fleets: Vec<usize>,
    pub packages: Vec<PackageDirectory>,
    /// Each resource's place in `packages`. Empty if there is no fleet.
    places: Vec<Option<u32>>,
}

impl Layout {
    pub fn of(resources: &[Resource]) -> Self {
        let mut layout = Self { fleets: Self::fleets_among(resources), ..Self::default() };
        let mut areas = HashMap::default();
        for (fleet, &index) in layout.fleets.iter().enumerate() {
            for area in Area::ALL {
                areas.entry(area.below(&resources[index])).or_insert((fleet, area));
            }
        }
        if !layout.fleets.is_empty() {
            layout.find_packages(resources, &areas);
        }
        layout
    }

    /// [`Layout::fleets`] alone. A Fleet resource inside another fleet's package is only content.
    pub fn fleets_among(resources: &[Resource]) -> Vec<usize> {
        let is_fleet =
            |&index: &usize| resources[index].is(GROUP, "Fleet") && resources[index].path().is_some();
        let mut fleets: Vec<_> = (0..resources.len()).filter(is_fleet).collect();
        fleets.sort_by_key(|&index| (path::directory(resources[index].file()), resources[index].position()));
        let mut areas = HashSet::default();
        fleets.retain(|&index| {
            let is_content =
                path::ancestors(resources[index].file()).any(|directory| areas.contains(directory));
            areas.extend(Area::ALL.iter().filter(|_| !is_content).map(|area| area.below(&resources[index])));
            !is_content
        });
        fleets
    }

    fn find_packages(&mut self, resources: &[Resource], areas: &HashMap<String, (usize, Area)>) {
        let directories = || resources.iter().map(|resource| path::directory(resource.file()));
        let occupied: HashSet<_> = directories().collect();
        let mut known = HashMap::default();
        let mut find = |directory| {
            let downwards =
                || str::match_indices(directory, '/').map(|(end, _)| &directory[..end]).chain([directory]);
            let (base, &(fleet, area)) = downwards().find_map(|prefix| areas.get_key_value(prefix))?;
            let is_package = |prefix: &&str| {
                !matches!(area, Area::Clusters | Area::Overrides)
                    && prefix.len() > base.len()
                    && occupied.contains(prefix)
            };
            let package = downwards().find(is_package).unwrap_or(&directory[..base.len()]);
            Some(*known.entry(package).or_insert_with(|| {
                let id = path::below(base, package).unwrap_or_default().into();
                self.packages.push(PackageDirectory { fleet, area, id, path: package.into() });
                self.packages.len() as u32 - 1
            }))
        };
        let mut last = ("", None);
        let places = directories().map(|directory| {
            if last.0 != directory {
                last = (directory, find(directory));
            }
            last.1
        });
        self.places = places.collect();
    }

    /// The place in `packages` of the resource at `index`.
    pub fn place(&self, index: usize) -> Option<usize> {
        Some((*self.places.get(index)?)? as usize)
    }

    pub fn package(&self, index: usize) -> Option<&PackageDirectory> {
        self.place(index).map(|place| &self.packages[place])
    }

    /// For each resource, whether kweave wrote it and would write it again: it is in `clusters/`, `sync/`,
    /// a provisioned site or a placed deployment, or is a Deployment resource.
    pub fn generated(&self, resources: &[Resource]) -> Vec<bool> {
        let mut is_generated: Vec<_> =
            self.packages.iter().map(|package| package.area == Area::Clusters).collect();
        for (index, resource) in resources.iter().enumerate() {
            let Some(place) = self.place(index) else { continue };
            is_generated[place] |= match self.packages[place].area {
                Area::Sites => resource.is(GROUP, "ProvisionedSite"),
                Area::Deployments if resource.identity().is_deployment_resource() => {
                    matches!(resource.annotation(PLACEMENT), Ok(Some(_))) && resource.get(&DETACH) != Ok(true)
                }
                _ => false,
            };
        }
        let of = |(index, resource): (usize, &Resource)| match self.place(index) {
            Some(place) => is_generated[place] || resource.identity().is_deployment_resource(),
            None => !self.fleets.is_empty() && matches!(resource.annotation(SYNC), Ok(Some(_))),
        };
        resources.iter().enumerate().map(of).collect()
    }
}
