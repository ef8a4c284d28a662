//! Kubernetes' own kinds: their fields (`types`), what each field may hold (`rules`), and what must
//! agree between fields (`relations`).

mod defaults;
mod metadata;
mod relations;
mod rules;
mod types;

use std::cmp::Reverse;

use sdk::Identity;
use yaml::{Node, Scalar};

pub use self::defaults::stored;
pub use self::metadata::check_name_is_given;
pub use self::types::Type;
use self::types::{Shape, TYPES};
use crate::faults::Faults;
use crate::read::{self, Read};
use crate::release::Release;
use crate::{formats, quantity};

pub fn kind_of(identity: &Identity, release: Option<Release>) -> Option<&'static Type> {
    let versions = TYPES.kinds.get(identity.kind.as_str())?;
    versions
        .iter()
        .find(|(api_version, _)| *api_version == identity.api_version)
        .map(|&(_, place)| TYPES.at(place))
        .filter(|kind| kind.releases.include(release))
}

/// The field at fault and why, if no cluster can have this kind. `None` if a CRD could define it.
pub fn why_not_served(identity: &Identity, release: Option<Release>) -> Option<(&'static str, String)> {
    if let Some(release) = release {
        if release.may_serve_unknown(identity) {
            return None;
        }
        if kind_of(identity, None).is_some() {
            let message =
                format!("Kubernetes {release} does not serve {} in {}", identity.kind, identity.api_version);
            return Some(("apiVersion", message));
        }
    }
    let (api_version, kind, group) =
        (identity.api_version.as_str(), identity.kind.as_str(), identity.group());
    let is_in_group = |&(served, _): &(&str, usize)| sdk::path::directory(served) == group;
    if kind == "PodSecurityPolicy" && matches!(group, "policy" | "extensions") {
        return Some((
            "kind",
            format!("{api_version} {kind} was removed from Kubernetes; use Pod Security admission"),
        ));
    }
    if let Some(versions) = TYPES.kinds.get(kind) {
        // The group of a CRD has a dot.
        if group.contains('.') && !versions.iter().any(is_in_group) {
            return None;
        }
        let (best, _) = versions.iter().min_by_key(|version| {
            (
                !is_in_group(version),
                version.0.contains("alpha"),
                version.0.contains("beta"),
                Reverse(version.0),
            )
        })?;
        let verb = if api_version.contains("beta") { "no longer serves" } else { "does not serve" };
        return Some(("apiVersion", format!("Kubernetes {verb} {kind} in {api_version}; use {best}")));
    }
    let of_group = TYPES.kinds.iter().filter(|(_, versions)| versions.iter().any(is_in_group));
    let distances =
        of_group.map(|(known, _)| (strsim::osa_distance(&known.to_lowercase(), &kind.to_lowercase()), known));
    let (_, nearest) =
        distances.min().filter(|(distance, known)| *distance <= (known.len() / 4).clamp(1, 2))?;
    Some(("kind", format!("unknown kind {kind:?}; did you mean {nearest:?}?")))
}

pub fn check<'a>(root: Node<'a>, kind: &Type, identity: &Identity, faults: &mut Faults<'a>) {
    object(root, kind, Depth::Resource, faults);
    metadata::check(root, identity, identity.is_cluster_scoped(), faults);
}

/// Checks its fields and their types, and none of their values.
pub fn check_shape<'a>(root: Node<'a>, kind: &Type, faults: &mut Faults<'a>) {
    object(root, kind, Depth::ShapeOnly, faults);
}

/// The `metadata` of a custom resource.
pub fn check_metadata<'a>(
    root: Node<'a>,
    identity: &Identity,
    is_cluster_scoped: bool,
    faults: &mut Faults<'a>,
) {
    check_fields_of_metadata(root, faults);
    metadata::check(root, identity, is_cluster_scoped, faults);
}

pub fn check_fields_of_metadata<'a>(resource: Node<'a>, faults: &mut Faults<'a>) {
    if let Some(metadata) = resource.child("metadata") {
        object(metadata, TYPES.named("meta.v1.ObjectMeta"), Depth::Rules, faults);
    }
}

/// How closely the server looks at a part of a resource.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// Like `Rules`, but for its `status`.
    Resource,
    Rules,
    /// It reads the part, and then drops it.
    ShapeOnly,
}

fn object<'a>(node: Node<'a>, owner: &Type, depth: Depth, faults: &mut Faults<'a>) {
    if !node.is_mapping() && !node.is_null() {
        return faults.expected(node, "a mapping");
    }
    let depth = if owner.is_opaque { Depth::ShapeOnly } else { depth };
    let mut present = 0_u128;
    for entry in node.entries() {
        let Some(place) = owner.place_of(entry.key) else {
            faults.unknown_field(entry.key_node, entry.key, owner.fields.iter().map(|(name, _)| *name));
            continue;
        };
        if present & 1 << place != 0 {
            return faults.unique_keys(node);
        }
        present |= 1 << place;
        if let release @ Some(chosen) = faults.options.release
            && !owner.releases_of_fields[place].include(release)
        {
            faults
                .add(entry.key_node, format!("Kubernetes {chosen} does not have the field {:?}", entry.key));
            continue;
        }
        let depth = match depth {
            Depth::Resource if entry.key == "status" => Depth::ShapeOnly,
            Depth::Resource => Depth::Rules,
            _ => depth,
        };
        if !entry.value.is_null() {
            value(entry.value, &owner.fields[place].1, depth, faults);
        }
    }
    if depth != Depth::ShapeOnly {
        for rule in owner.rules.iter().filter(|rule| rule.concerns(present)) {
            rule.check(node, faults);
        }
        if let Some(relation) = owner.relation {
            relation(node, faults);
        }
    }
    for (field, keys) in &owner.keyed_lists {
        if owner.place_of(field).is_some_and(|place| present & 1 << place != 0) {
            unique_items(node.list(field), keys, faults);
        }
    }
}

/// Server-side apply tells the items of a keyed list apart by their keys, and refuses two that it cannot.
fn unique_items<'a>(items: impl Iterator<Item = Node<'a>>, keys: &[&str], faults: &mut Faults<'a>) {
    let text = |item: Node<'a>, key: &str| {
        item.child(key).and_then(Node::text).unwrap_or(if key == "protocol" { "TCP" } else { "" })
    };
    match keys {
        [] => faults.unique(items.map(|item| (item, item.text())), "value"),
        [key] => faults.unique(items.map(|item| (item.child(key).unwrap_or(item), text(item, key))), key),
        _ => {
            let items: Vec<_> = items.collect();
            if items.len() > 1 {
                let keyed =
                    items.iter().map(|&item| (item, Vec::from_iter(keys.iter().map(|key| text(item, key)))));
                faults.unique(keyed, &keys.join(" and "));
            }
        }
    }
}

fn value<'a>(node: Node<'a>, shape: &Shape, depth: Depth, faults: &mut Faults<'a>) {
    let is_int32 = || read::integer(node).is_some_and(|value| i32::try_from(value).is_ok());
    let wanted = match (shape, node.scalar()) {
        (Shape::Object(place), _) => return object(node, TYPES.at(*place), depth, faults),
        (Shape::Any, _) | (_, Some(Scalar::Null)) => return,
        (Shape::String | Shape::IntOrString, Some(Scalar::String(_)))
        | (Shape::Boolean, Some(Scalar::Bool(_))) => return,
        (Shape::Quantity | Shape::Time | Shape::Bytes, Some(Scalar::String(_)))
            if faults.allows_any_string =>
        {
            return;
        }
        (Shape::List(item), None) if node.is_sequence() => {
            return node.items().for_each(|child| value(child, item, depth, faults));
        }
        (Shape::Map(item), None) if node.is_mapping() => {
            faults.unique_keys(node);
            return node.entries().for_each(|entry| value(entry.value, item, depth, faults));
        }
        (Shape::Int32 | Shape::IntOrString, _) if is_int32() => return,
        (Shape::Int64, _) if read::integer(node).is_some() => return,
        (Shape::Number, _) if read::number(node).is_some() => return,
        (Shape::Quantity, _) if quantity::of(node).is_some() => return,
        (Shape::Time, Some(Scalar::String(text))) if formats::is_time(text) => return,
        (Shape::Bytes, Some(Scalar::String(text))) if formats::is_base64(text) => return,
        (Shape::Bytes, None)
            if node.is_sequence() && node.items().all(|byte| read::integer(byte).is_some()) =>
        {
            return;
        }
        (Shape::Bytes, _) => "a string in base64",
        (Shape::String, _) => return faults.expected_string(node),
        (Shape::Int32, _) if let Some(number) = read::integer(node) => {
            // A server-side apply keeps the low 32 bits, and other requests are refused.
            let kept = number as i32;
            return faults.warn(
                node,
                format!("{number} does not fit 32 bits; the server reads {kept}, or refuses it"),
            );
        }
        (Shape::Int32 | Shape::Int64, _) => "a whole number",
        (Shape::IntOrString, _) => "a whole number or a string",
        (Shape::Boolean, _) => "true or false",
        (Shape::Number, _) => "a number",
        (Shape::Quantity, _) => "a quantity, such as 500m or 2Gi",
        (Shape::Time, _) => "a time, such as 2030-01-31T12:00:00Z",
        (Shape::List(_), _) => "a list",
        (Shape::Map(_), _) => "a mapping",
    };
    faults.expected(node, wanted);
}
