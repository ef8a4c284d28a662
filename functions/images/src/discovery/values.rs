//! Helm values come in layers. One that sets only a tag, or only a repository, takes the rest from the
//! layers below it: other files, the chart's own `values.yaml`, and those of its dependencies.

use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use sdk::path;
use yaml::Node;

use super::Inventory;
use super::builds::Id;
use super::charts::VALUES_FILE;
use super::environments::{Environment, Kind, layers_of_file};
use super::location::{Location, Turn};
use super::naming::squeezed;
use super::parts::Parts;
use super::place::{Place, Shape};
use crate::reference::{is_name, split_host};

/// The switch without which Bitnami's charts refuse an image from another registry.
pub const GUARD: [&str; 3] = ["global", "security", "allowInsecureImages"];

/// One set of values: a file, an object's field, or a list of parameters.
#[derive(Clone, Debug)]
pub struct Layer {
    pub at: Location,
    pub places: Range<usize>,
    /// The registry that it gives to all images.
    pub global_registry: Option<String>,
    /// What it sets [`GUARD`] to.
    pub allows_other_images: Option<bool>,
}

/// Whether it is a host, perhaps with a path.
pub fn is_registry(text: &str) -> bool {
    let probe = format!("{}/x", text.trim_end_matches('/'));
    is_name(&probe)
        && split_host(&probe).0.is_some_and(|host| host.contains(char::is_alphabetic) || host.contains(':'))
}

/// The registry for images that have none, and the one that replaces any.
pub fn global_registries<'a>(values: Node<'a>) -> (Option<&'a str>, Option<&'a str>) {
    let at = |keys: &[&str]| values.text_at(keys).ok()?.filter(|text| is_registry(text));
    let global = |name: &str| {
        let mut entries = values.get("global").ok()??.entries();
        entries.find(|entry| squeezed(entry.key) == name)?.value.text().filter(|text| is_registry(text))
    };
    let of_images =
        at(&["global", "image", "registry"]).filter(|_| at(&["global", "image", "repository"]).is_none());
    let default = ["hub", "registry", "containerregistry"].into_iter().find_map(global);
    (default.or(at(&["image", "baseRepo"])).or(of_images), global("imageregistry"))
}

/// Whether a mapping is Istio's values, which also stand in its own resources and ConfigMaps. An
/// `image` in them is only the last part of a name.
pub fn has_hub(mapping: Node) -> bool {
    mapping.entries().any(|entry| match entry.key {
        "hub" => entry.value.text().is_some_and(is_registry) && matches!(mapping.get("tag"), Ok(Some(_))),
        "global" => entry.value.text_at(&["hub"]).is_ok_and(|hub| hub.is_some_and(is_registry)),
        _ => false,
    })
}

/// A layer as one of an environment's. The values of a dependency stand under `keys` there.
#[derive(Clone)]
pub struct Stacked {
    pub layer: Id,
    pub keys: Vec<CompactString>,
}

impl Stacked {
    /// The path in the environment's values of a reference that has `path` in the layer's own.
    fn path_of(&self, path: &str) -> String {
        self.keys.iter().map(|key| squeezed(key)).chain([path.into()]).collect()
    }
}

/// The layers of a chart's own values and its dependencies', the lowest first.
fn defaults(inventory: &Inventory, chart: &str) -> Vec<Stacked> {
    let mut stack = Vec::new();
    for (member, keys) in inventory.charts.family(chart) {
        let keys: Vec<CompactString> = keys.into_iter().map(Into::into).collect();
        for source in inventory.files.named(&path::join(member, VALUES_FILE)) {
            stack.extend(
                layers_of_file(&inventory.sources, source).map(|layer| Stacked { layer, keys: keys.clone() }),
            );
        }
    }
    stack
}

/// All layers of an environment, the lowest first.
pub fn stack(inventory: &Inventory, environment: &Environment) -> Vec<Stacked> {
    let mut stack = environment.chart().map(|chart| defaults(inventory, chart)).unwrap_or_default();
    stack.extend(environment.layers.iter().map(|&layer| Stacked { layer, keys: Vec::new() }));
    stack
}

impl Inventory {
    pub(super) fn layer(&self, (source, layer): Id) -> &Layer {
        &self.sources[source].layers[layer]
    }

    pub(super) fn places_of_layer(&self, layer: Id) -> impl Iterator<Item = Id> + use<> {
        self.layer(layer).places.clone().map(move |place| (layer.0, place))
    }
}

/// A reference as an environment's layers leave it.
pub struct Effective {
    pub path: String,
    /// The highest place that sets a part of it, and that place's layer.
    pub place: Id,
    pub stacked: Stacked,
    pub parts: Parts,
}

pub fn effective(inventory: &Inventory, environment: &Environment) -> Vec<Effective> {
    // The items of a list share one path, and a higher layer replaces the whole list.
    let mut by_path = BTreeMap::<String, Vec<Effective>>::new();
    let mut global_registry = None;
    for stacked in stack(inventory, environment) {
        let own_registry = inventory.layer(stacked.layer).global_registry.clone();
        global_registry = own_registry.filter(|_| stacked.keys.is_empty()).or(global_registry);
        let mut own = BTreeMap::<String, Vec<Effective>>::new();
        for id in inventory.places_of_layer(stacked.layer) {
            let place = inventory.place(id);
            let (Shape::Reference(written), Some(values)) = (&place.shape, place.in_values()) else {
                continue;
            };
            let (path, mut parts) = (stacked.path_of(&values.path), written.parts.clone());
            match by_path.get(&path).map(Vec::as_slice) {
                Some([base]) => inherit(&mut parts, place, &base.parts),
                _ if written.is_doubtful || parts.slots.repository.is_none() => continue,
                _ => {}
            }
            own.entry(path.clone()).or_default().push(Effective {
                path,
                place: id,
                stacked: stacked.clone(),
                parts,
            });
        }
        by_path.extend(own);
    }
    let mut all: Vec<_> = by_path.into_values().flatten().collect();
    for Effective { parts, .. } in all.iter_mut().filter(|_| global_registry.is_some()) {
        if (parts.shared_registry.is_some() || parts.slots.registry.is_some())
            && !parts.ignores_shared_registry
        {
            parts.shared_registry.clone_from(&global_registry);
        }
    }
    all
}

fn inherit(parts: &mut Parts, place: &Place, base: &Parts) {
    let is_mapping = place.in_values().is_some_and(|values| values.is_mapping);
    parts.inherit(base, |theirs: &Location| match theirs.0.last() {
        Some(Turn::Key(key)) if is_mapping => Some(place.at.beside(key)),
        _ => None,
    });
}

/// The references that the layers seen so far give in full, by their paths. `None` where two disagree.
type Bases = HashMap<String, Option<Id>>;

/// Completes each reference in values from the layers below it.
pub fn resolve(inventory: &mut Inventory) {
    explain_charts(inventory);
    let mut completed = HashSet::default();
    // A layer that several environments share is completed by the first. Charts come before all that uses them.
    let mut order: Vec<_> = (0..inventory.environments.len())
        .filter(|&number| inventory.environments[number].is_of_chart())
        .collect();
    order.sort_by_key(|&number| {
        let environment = &inventory.environments[number];
        (environment.kind != Kind::Chart, !environment.is_selected, environment.chart().is_none())
    });
    let mut by_release = HashMap::<String, Bases>::default();
    for number in order {
        let bases =
            complete_stack(inventory, &stack(inventory, &inventory.environments[number]), &mut completed);
        let environment = &inventory.environments[number];
        if matches!(environment.kind, Kind::HelmRelease | Kind::HelmChart) {
            let known = by_release.entry(path::file_name(&environment.name).into()).or_default();
            bases.into_iter().for_each(|(path, base)| add_base(inventory, known, path, base));
        }
    }
    // What is left are patches of releases, and values whose chart is not known.
    let loose =
        inventory.places().filter(|(id, place)| place.in_values().is_some() && !completed.contains(id));
    let loose: Vec<_> = loose.filter_map(|(id, place)| Some((id, place.in_values()?.clone()))).collect();
    let mut of_patches = HashMap::<String, Bases>::default();
    for (id, values) in loose.iter().filter(|(id, _)| inventory.place(*id).sure_image().is_some()) {
        if let Some(release) = &values.release {
            add_base(
                inventory,
                of_patches.entry(release.clone()).or_default(),
                values.path.to_string(),
                Some(*id),
            );
        }
    }
    for (id, values) in loose {
        let among = |known: &HashMap<String, Bases>| {
            *known.get(values.release.as_ref()?)?.get(values.path.as_str())?
        };
        let is_partial = inventory.place(id).sure_image().is_none();
        complete(inventory, id, among(&by_release).or(among(&of_patches).filter(|_| is_partial)));
    }
}

fn add_base(inventory: &Inventory, bases: &mut Bases, path: String, base: Option<Id>) {
    let name = |id: Option<Id>| Some(inventory.place(id?).sure_image()?.name);
    bases.entry(path).or_insert(base).take_if(|known| name(Some(*known)) != name(base));
}

fn explain_charts(inventory: &mut Inventory) {
    for source in inventory.sources.iter_mut().filter(|source| path::file_name(&source.file) == VALUES_FILE) {
        let Some(chart) = inventory.charts.get(path::directory(&source.file)) else { continue };
        for place in &mut source.places {
            chart.templates.explain(place, chart.app_version.as_deref());
        }
    }
}

fn complete_stack(inventory: &mut Inventory, stack: &[Stacked], completed: &mut HashSet<Id>) -> Bases {
    let mut bases = Bases::default();
    for stacked in stack {
        let mut own = Bases::default();
        for id in inventory.places_of_layer(stacked.layer) {
            let Some(path) = inventory.place(id).in_values().map(|values| stacked.path_of(&values.path))
            else {
                continue;
            };
            if completed.insert(id) {
                complete(inventory, id, bases.get(&path).copied().flatten());
            }
            if inventory.place(id).sure_image().is_some() {
                add_base(inventory, &mut own, path, Some(id));
            }
        }
        bases.extend(own);
    }
    bases
}

fn complete(inventory: &mut Inventory, id: Id, base: Option<Id>) {
    let base_parts = base.and_then(|base| Some(inventory.place(base).written()?.parts.clone()));
    let place = &mut inventory.sources[id.0].places[id.1];
    let Some(mut parts) = place.written().map(|written| written.parts.clone()) else { return };
    if let Some(base_parts) = &base_parts {
        inherit(&mut parts, place, base_parts);
    }
    let Shape::Reference(written) = &mut place.shape else { return };
    if base.is_some() {
        (written.parts, written.base, written.is_doubtful) = (parts, base, false);
    } else if written.parts.slots.repository.is_none()
        && !written.is_doubtful
        && let Some(registry) = written.parts.slots.registry.take_if(|slot| is_registry(&slot.text))
    {
        place.shape = Shape::Prefix(*registry);
    }
}
