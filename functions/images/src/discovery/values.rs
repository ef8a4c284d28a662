//! Helm values come in layers. One that sets only a tag, or only a repository, takes the rest from
//! the chart's own `values.yaml`, or from the HelmRelease that it patches.

use compact_str::CompactString;
use foldhash::HashMap;
use sdk::path;
use yaml::Node;

use super::charts::Charts;
use super::location::{Location, Turn};
use super::naming::squeezed;
use super::parts::Parts;
use super::place::{InValues, Place, Shape, Written};
use super::source::Source;
use crate::reference::{is_name, split_host};

/// Whether it is a host, perhaps with a path.
pub fn is_registry(text: &str) -> bool {
    let probe = format!("{}/x", text.trim_end_matches('/'));
    is_name(&probe)
        && split_host(&probe).0.is_some_and(|host| host.contains(char::is_alphabetic) || host.contains(':'))
}

/// The registry for images that have none, and the one that replaces any.
pub fn global_registries<'a>(values: Node<'a>) -> (Option<&'a str>, Option<&'a str>) {
    let at = |keys: &[&str]| values.text_at(keys).ok()?.filter(|text| is_registry(text));
    let defaults: [&[&str]; 4] = [
        &["global", "hub"],
        &["global", "registry"],
        &["global", "containerRegistry"],
        &["image", "baseRepo"],
    ];
    let of_images =
        at(&["global", "image", "registry"]).filter(|_| at(&["global", "image", "repository"]).is_none());
    (defaults.into_iter().find_map(at).or(of_images), at(&["global", "imageRegistry"]))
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

#[derive(PartialEq, Eq, Hash)]
enum Layer {
    /// By its directory.
    Chart(String),
    Release(String),
}

/// The bottom layers' references. `None` where two disagree.
type Bases = HashMap<(Layer, CompactString), Option<Parts>>;

fn in_values(place: &Place) -> Option<(&Written, &InValues)> {
    let Shape::Reference(written) = &place.shape else { return None };
    Some((written, written.in_values.as_deref()?))
}

/// Completes each reference in values from the layer below it.
pub fn resolve(sources: &mut [Source], charts: &Charts) {
    let mut bases = Bases::default();
    for source in sources.iter_mut() {
        let chart = charts.of_own_values(&source.file);
        for place in &mut source.places {
            if let Some(chart) = chart {
                chart.explain(place);
            }
            let Some((written, values)) = in_values(place) else { continue };
            let of_chart = chart.map(|_| Layer::Chart(path::directory(&source.file).into()));
            let layer = of_chart.or(values.owner.release.clone().map(Layer::Release));
            if let Some(layer) =
                layer.filter(|_| written.parts.slots.repository.is_some() && !written.is_doubtful)
            {
                let base = bases.entry((layer, values.path.clone())).or_insert(Some(written.parts.clone()));
                base.take_if(|base| base.name() != written.parts.name());
            }
        }
    }
    for source in sources {
        for place in &mut source.places {
            let base = in_values(place)
                .and_then(|(written, values)| base_of(&source.file, written, values, &bases, charts));
            complete(place, base);
        }
    }
}

fn base_of<'b>(
    file: &str,
    written: &Written,
    values: &InValues,
    bases: &'b Bases,
    charts: &Charts,
) -> Option<&'b Parts> {
    let of_chart =
        |directory: &str, path: &str| bases.get(&(Layer::Chart(directory.into()), path.into()))?.as_ref();
    if let Some(chart) = charts.of_values(file, values) {
        let own = of_chart(chart, &values.path).filter(|_| charts.of_own_values(file).is_none());
        let of_subchart = |subchart: &String| {
            of_chart(subchart, values.path.strip_prefix(squeezed(path::file_name(subchart)).as_str())?)
        };
        if let Some(base) = own.or_else(|| charts.subcharts(chart).iter().find_map(of_subchart)) {
            return Some(base);
        }
    }
    let release = values.owner.release.clone().filter(|_| written.parts.slots.repository.is_none())?;
    bases.get(&(Layer::Release(release), values.path.clone()))?.as_ref()
}

fn complete(place: &mut Place, base: Option<&Parts>) {
    let Shape::Reference(written) = &mut place.shape else { return };
    if let Some(base) = base {
        let is_mapping = written.in_values.as_ref().is_some_and(|values| values.is_mapping);
        let key_beside = |theirs: &Location| match theirs.0.last() {
            Some(Turn::Key(key)) if is_mapping => Some(place.at.beside(key)),
            _ => None,
        };
        written.parts.inherit(base, key_beside);
        written.is_doubtful = false;
    } else if written.parts.slots.repository.is_none()
        && !written.is_doubtful
        && let Some(registry) = written.parts.slots.registry.take_if(|slot| is_registry(&slot.text))
    {
        place.shape = Shape::Prefix(*registry);
    }
}
