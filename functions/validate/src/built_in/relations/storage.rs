//! Volumes, claims, ConfigMaps and Secrets.

use yaml::Node;

use crate::faults::Faults;
use crate::quantity;
use crate::read::Read;

const MOST_BYTES: usize = 1 << 20;

pub fn claim<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    access_modes(spec, faults);
    match spec.child("resources").child("requests").child("storage") {
        Some(size) if quantity::of(size).is_some_and(|size| size <= 0.0) => {
            faults.expected(size, "more than 0")
        }
        Some(_) => {}
        None => faults.missing(spec, "resources.requests.storage"),
    }
}

pub fn volume<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    access_modes(spec, faults);
    if let Some(capacity) = spec.child("capacity").filter(|capacity| capacity.is_mapping())
        && (capacity.child("storage").is_none() || capacity.entries().count() > 1)
    {
        faults.add(capacity, "a capacity has storage, and nothing else");
    }
    if spec.child("local").is_some() && spec.child("nodeAffinity").is_none() {
        faults.missing(spec, "nodeAffinity");
    }
}

pub fn projected<'a>(volume: Node<'a>, faults: &mut Faults<'a>) {
    let sources = volume.list("sources").flat_map(Node::entries);
    let paths = sources.flat_map(|source| source.value.list("items")).filter_map(|item| item.given("path"));
    faults.unique(paths.map(|path| (path, path.text())), "path");
}

fn access_modes<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let is_exclusive = |mode: &Node| mode.text() == Some("ReadWriteOncePod");
    if let Some(mode) = spec
        .list("accessModes")
        .find(is_exclusive)
        .filter(|_| !spec.list("accessModes").all(|mode| is_exclusive(&mode)))
    {
        faults.add(mode, "ReadWriteOncePod cannot be combined with another mode");
    }
}

fn bytes_in(object: Node, field: &str) -> usize {
    object
        .child(field)
        .into_iter()
        .flat_map(Node::entries)
        .filter_map(|entry| entry.value.text())
        .map(str::len)
        .sum()
}

/// A little less than the decoded size, to allow for padding and line breaks.
fn bytes_in_base64(object: Node, field: &str) -> usize {
    bytes_in(object, field) / 100 * 73
}

pub fn config_map<'a>(map: Node<'a>, faults: &mut Faults<'a>) {
    if bytes_in(map, "data") + bytes_in_base64(map, "binaryData") > MOST_BYTES {
        faults.add(map, "the data are larger than the 1 MiB that Kubernetes takes");
    }
    if let (Some(text), Some(binary)) = (map.child("data"), map.child("binaryData")) {
        faults.unique(text.entries().chain(binary.entries()).map(|entry| (entry.key_node, entry.key)), "key");
    }
}

pub fn secret<'a>(secret: Node<'a>, faults: &mut Faults<'a>) {
    if bytes_in(secret, "stringData").max(bytes_in_base64(secret, "data")) > MOST_BYTES {
        faults.add(secret, "the data are larger than the 1 MiB that Kubernetes takes");
    }
    let has = |key: &str| {
        ["data", "stringData"]
            .iter()
            .filter_map(|field| secret.child(field))
            .any(|data| data.entries().any(|entry| entry.key == key))
    };
    let kind = secret.string("type");
    let needed = match kind.strip_prefix("kubernetes.io/").unwrap_or_default() {
        "tls" if !has("tls.crt") || !has("tls.key") => "the keys tls.crt and tls.key",
        "dockerconfigjson" if !has(".dockerconfigjson") => "the key .dockerconfigjson",
        "dockercfg" if !has(".dockercfg") => "the key .dockercfg",
        "basic-auth" if !has("username") && !has("password") => "the key username or password",
        "ssh-auth" if !has("ssh-privatekey") => "the key ssh-privatekey",
        "service-account-token"
            if secret
                .child("metadata")
                .child("annotations")
                .given("kubernetes.io/service-account.name")
                .is_none() =>
        {
            "the annotation kubernetes.io/service-account.name"
        }
        _ => return,
    };
    faults.add(secret.child("type").unwrap_or(secret), format!("a Secret of type {kind} needs {needed}"));
}
