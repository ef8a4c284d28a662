//! What the server demands of the `metadata` at the top of a resource.

use sdk::Identity;
use yaml::Node;

use super::types::TYPES;
use crate::faults::Faults;
use crate::formats;
use crate::read::Read;

const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const OWN_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

pub fn check<'a>(root: Node<'a>, identity: &Identity, is_cluster_scoped: bool, faults: &mut Faults<'a>) {
    let metadata = root.child("metadata");
    // A review is a question to the server, and not an object.
    if matches!(identity.group(), "authentication.k8s.io" | "authorization.k8s.io") {
        return;
    }
    match metadata.given("name") {
        Some(name) => {
            let (format, longest) = form_of_name(identity);
            if identity.name.len() > longest {
                faults.expected(name, &format!("at most {longest} characters"));
            }
            expect(name, format, faults);
        }
        None if metadata.given("generateName").is_none() => faults.missing(metadata.unwrap_or(root), "name"),
        None => check_name_is_given(root, faults),
    }
    if let Some(namespace) = metadata.given("namespace").filter(|_| !is_cluster_scoped) {
        expect(namespace, "dnsLabel", faults);
    }
    let Some(metadata) = metadata else { return };
    labels_and_annotations(metadata, faults);
    for finalizer in metadata.list("finalizers") {
        expect(finalizer, "labelKey", faults);
        let is_bare =
            finalizer.text().is_some_and(|name| !name.contains('/') && !OWN_FINALIZERS.contains(&name));
        if is_bare
            && matches!(identity.group(), "" | "apps")
            && TYPES.kinds.contains_key(identity.kind.as_str())
        {
            faults.expected(finalizer, "a name with a domain, such as example.com/cleanup");
        }
    }
    for owner in metadata.list("ownerReferences") {
        for field in
            ["apiVersion", "kind", "name", "uid"].into_iter().filter(|field| owner.given(field).is_none())
        {
            faults.missing(owner, field);
        }
    }
}

/// Only `kubectl create` can send an object that leaves its name to the server. This holds for any kind.
pub fn check_name_is_given<'a>(root: Node<'a>, faults: &mut Faults<'a>) {
    let metadata = root.child("metadata");
    let is_hook = faults.options.allows_hooks && metadata.child("annotations").given(ARGO_HOOK).is_some();
    if let Some(prefix) =
        metadata.given("generateName").filter(|_| metadata.given("name").is_none() && !is_hook)
    {
        faults.add(prefix, "an object without a name cannot be applied; give it metadata.name");
    }
}

/// The server checks these in a pod template too.
pub fn labels_and_annotations<'a>(metadata: Node<'a>, faults: &mut Faults<'a>) {
    for label in metadata.child("labels").into_iter().flat_map(Node::entries) {
        expect(label.key_node, "labelKey", faults);
        expect(label.value, "labelValue", faults);
    }
    let Some(annotations) = metadata.child("annotations") else { return };
    let mut bytes = 0;
    for annotation in annotations.entries().filter(|entry| !sdk::annotations::is_orchestrators(entry.key)) {
        expect(annotation.key_node, "annotationKey", faults);
        bytes += annotation.key.len() + annotation.value.text().map_or(0, str::len);
    }
    if bytes > MOST_ANNOTATION_BYTES {
        faults.add(annotations, "the annotations are longer than the 256 KiB that Kubernetes takes");
    }
}

fn expect<'a>(node: Node<'a>, format: &str, faults: &mut Faults<'a>) {
    let format = formats::named(format).expect("the format exists");
    if node.text_if_string().is_some_and(|text| !(format.holds)(text)) {
        faults.expected(node, format.description);
    }
}

/// The format of a kind's names, and their greatest length.
fn form_of_name(identity: &Identity) -> (&'static str, usize) {
    match (identity.group(), identity.kind.as_str()) {
        ("", "Namespace" | "Service") | ("apps", "StatefulSet") => ("dnsLabel", usize::MAX),
        ("batch", "CronJob") => ("subdomain", 52),
        ("storage.k8s.io", "CSIDriver") => ("anyCaseSubdomain", 63),
        ("rbac.authorization.k8s.io" | "certificates.k8s.io" | "apiregistration.k8s.io" | "policy", _)
        | ("" | "events.k8s.io", "Event")
        | ("networking.k8s.io", "IPAddress")
        | ("coordination.k8s.io", "LeaseCandidate")
        | ("internal.apiserver.k8s.io", _) => ("pathSegment", usize::MAX),
        _ => ("subdomain", usize::MAX),
    }
}
