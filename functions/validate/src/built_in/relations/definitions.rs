//! CustomResourceDefinitions, whose schemas must give every field a type.

use foldhash::HashSet;
use yaml::Node;

use super::cluster;
use crate::faults::Faults;
use crate::read::Read;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

pub fn definition<'a>(definition: Node<'a>, faults: &mut Faults<'a>) {
    let Some(spec) = definition.child("spec") else { return };
    let name = format!("{}.{}", spec.child("names").string("plural"), spec.string("group"));
    cluster::expect_name(definition, &name, faults);
    if let Some(preserves) =
        spec.child("preserveUnknownFields").filter(|_| spec.is_true("preserveUnknownFields"))
    {
        faults.add(preserves, "this cannot be true; use x-kubernetes-preserve-unknown-fields in the schema");
    }
    if let Some(versions) = spec
        .given("versions")
        .filter(|versions| versions.items().filter(|version| version.is_true("storage")).count() != 1)
    {
        faults.add(versions, "exactly one version must have storage: true");
    }
    for root in spec.list("versions").filter_map(|version| version.child("schema").child("openAPIV3Schema")) {
        if let Some(kind) = root.given("type").filter(|kind| kind.text() != Some("object")) {
            faults.expected(kind, "object");
        }
        schema(root, faults);
    }
}

fn schema<'a>(node: Node<'a>, faults: &mut Faults<'a>) {
    if !node.is_mapping() && !node.is_null() {
        return faults.expected(node, "a schema");
    }
    let may_be_untyped =
        node.is_true("x-kubernetes-int-or-string") || node.is_true("x-kubernetes-preserve-unknown-fields");
    match node.given("type") {
        Some(kind) if !TYPES.contains(&node.string("type")) => {
            faults.expected(kind, &format!("one of {}", TYPES.join(", ")))
        }
        None if !may_be_untyped => faults.missing(node, "type"),
        _ => {}
    }
    if node.string("type") == "array" && node.child("items").is_none() {
        faults.missing(node, "items");
    }
    for (field, allowed) in [
        ("x-kubernetes-list-type", &["atomic", "set", "map"][..]),
        ("x-kubernetes-map-type", &["atomic", "granular"]),
    ] {
        if let Some(value) = node.child(field).filter(|_| !allowed.contains(&node.string(field))) {
            faults.expected(value, &format!("one of {}", allowed.join(", ")));
        }
    }
    list_keys(node, faults);
    for (field, refused) in [("uniqueItems", true), ("x-kubernetes-preserve-unknown-fields", false)] {
        if let Some(value) = node.child(field).filter(|_| node.boolean(field) == Some(refused)) {
            faults.add(value, format!("Kubernetes does not allow this to be {refused}"));
        }
    }
    let others = node.child("additionalProperties").filter(|others| others.is_mapping());
    if let Some(others) =
        others.filter(|_| node.child("properties").is_some_and(|properties| !properties.is_empty()))
    {
        faults.add(others, "properties and additionalProperties cannot both be given");
    }
    let properties = node.child("properties").into_iter().flat_map(Node::entries).map(|entry| entry.value);
    properties.chain(node.child("items")).chain(others).for_each(|child| schema(child, faults));
}

fn list_keys<'a>(node: Node<'a>, faults: &mut Faults<'a>) {
    let is_map = node.string("x-kubernetes-list-type") == "map";
    match node.given("x-kubernetes-list-map-keys") {
        None if is_map => faults.missing(node, "x-kubernetes-list-map-keys"),
        None => {}
        Some(keys) if !is_map => faults.add(keys, "this needs x-kubernetes-list-type: map"),
        Some(keys) => {
            let fields = node.child("items").child("properties").into_iter().flat_map(Node::entries);
            let fields: HashSet<_> = fields.map(|field| field.key).collect();
            for key in keys.items().filter(|key| !key.text().is_some_and(|key| fields.contains(key))) {
                faults.expected(key, "one of the items' properties");
            }
        }
    }
}
