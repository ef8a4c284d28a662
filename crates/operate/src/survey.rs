//! What every Placement asks for, by the packages as they are. Nothing is prepared or changed.

use foldhash::{HashMap, HashSet};
use nephio::Area;
use sdk::{Finding, Report};

use fleet::place::{Child, Placed, children_of};
use fleet::topology::states_topology;
use fleet::{Fleet, FleetState, Package};

/// A topology, or a deployment with Placements of its own.
pub struct Parent<'f> {
    pub package: &'f Package,
    pub area: Area,
    pub plans: Placed,
    /// What a render would say about it.
    pub report: Report,
}

pub struct Survey<'f> {
    pub state: &'f FleetState,
    pub fleet: &'f Fleet,
    pub(super) parents: Vec<Parent<'f>>,
    /// By a deployment's ID: the place of its parent, and its own among that one's children.
    places: HashMap<String, (usize, usize)>,
    /// By whether it is a topology, and its ID.
    parent_places: HashMap<(bool, &'f str), usize>,
}

impl<'f> Survey<'f> {
    pub fn of(state: &'f FleetState) -> Self {
        let fleet = &state.fleet;
        let topologies = fleet.topologies.values().map(|package| (Area::Topologies, package));
        let deployments = state.deployments().map(|package| (Area::Deployments, package));
        let stating = topologies.chain(deployments).filter(|(_, package)| states_topology(package));
        let parents = yaml::parallel::map(stating, |(area, package)| {
            let mut report = Report::default();
            let plans = children_of(package, area, &[], fleet, &mut report);
            Parent { package, area, plans, report }
        });
        let mut places = HashMap::default();
        for (outer, parent) in parents.iter().enumerate() {
            for (inner, child) in parent.plans.children.iter().enumerate() {
                places.entry(child.id.clone()).or_insert((outer, inner));
            }
        }
        let key = |parent: &Parent<'f>| (parent.area == Area::Topologies, parent.package.id.as_str());
        let parent_places = parents.iter().map(key).zip(0..).collect();
        Self { state, fleet, parents, places, parent_places }
    }

    /// `None` for a package that states no topology.
    pub(super) fn parent(&self, area: Area, id: &str) -> Option<&Parent<'f>> {
        self.parent_places.get(&(area == Area::Topologies, id)).map(|&place| &self.parents[place])
    }

    pub(super) fn child(&self, id: &str) -> Option<&Child> {
        self.places.get(id).map(|&(outer, inner)| &self.parents[outer].plans.children[inner])
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.parents.iter().flat_map(|parent| parent.report.errors())
    }

    /// The IDs of the deployments that a topology or a hand-written deployment asks for, directly
    /// or through others.
    pub(super) fn wanted(&self) -> HashSet<&str> {
        let is_root = |parent: &&Parent| parent.area == Area::Topologies || !parent.package.state.is_placed();
        let (mut open, nested): (Vec<_>, Vec<_>) = self.parents.iter().partition(is_root);
        let mut nested: HashMap<_, _> =
            nested.into_iter().map(|parent| (&parent.package.id, parent)).collect();
        let mut wanted = HashSet::default();
        while let Some(parent) = open.pop() {
            for child in &parent.plans.children {
                wanted.insert(child.id.as_str());
                open.extend(nested.remove(&child.id));
            }
        }
        wanted
    }
}
