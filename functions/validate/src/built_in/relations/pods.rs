//! Pods and their containers.

use foldhash::HashSet;
use yaml::Node;

use crate::built_in::metadata;
use crate::faults::{Faults, shown};
use crate::quantity;
use crate::read::Read;

fn containers<'a>(spec: impl Read<'a>) -> impl Iterator<Item = Node<'a>> {
    spec.list("initContainers").chain(spec.list("containers"))
}

pub fn pod<'a>(pod: Node<'a>, faults: &mut Faults<'a>) {
    mounts(pod.child("spec"), [], faults);
}

pub fn stored_template<'a>(stored: Node<'a>, faults: &mut Faults<'a>) {
    mounts(stored.child("template").child("spec"), [], faults);
}

pub fn template<'a>(template: Node<'a>, faults: &mut Faults<'a>) {
    if let Some(metadata) = template.child("metadata") {
        metadata::labels_and_annotations(metadata, faults);
    }
}

/// `claims` are the volumes that a StatefulSet adds to the pod.
pub fn mounts<'a>(
    spec: Option<Node<'a>>,
    claims: impl IntoIterator<Item = &'a str>,
    faults: &mut Faults<'a>,
) {
    let uses = containers(spec)
        .flat_map(|container| container.list("volumeMounts").chain(container.list("volumeDevices")));
    let mut names = uses.filter_map(|used| used.given("name")).peekable();
    if names.peek().is_none() {
        return;
    }
    let volumes: HashSet<_> =
        spec.list("volumes").map(|volume| volume.string("name")).chain(claims).collect();
    for name in names.filter(|name| name.text_if_string().is_some_and(|name| !volumes.contains(name))) {
        faults.add(name, format!("the pod has no volume named {}", shown(name)));
    }
}

pub fn spec<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let names = containers(spec).filter_map(|container| container.given("name"));
    faults.unique(names.map(|name| (name, name.text())), "name");

    let ports = || spec.list("containers").flat_map(|container| container.list("ports"));
    let host_port = |port: Node<'a>| port.integer("hostPort").filter(|&number| number != 0);
    let bound = ports().filter_map(|port| {
        Some((port, (host_port(port)?, super::network::protocol(port), port.string("hostIP"))))
    });
    faults.unique(bound, "hostPort");
    if spec.is_true("hostNetwork") {
        for port in ports().filter(|&port| {
            host_port(port).is_some_and(|number| Some(number) != port.integer("containerPort"))
        }) {
            faults.add(port, "with hostNetwork, hostPort must be the same as containerPort");
        }
    }
    if let Some(shares) = spec
        .child("shareProcessNamespace")
        .filter(|_| spec.is_true("shareProcessNamespace") && spec.is_true("hostPID"))
    {
        faults.add(shares, "shareProcessNamespace and hostPID cannot both be true");
    }
    for container in
        spec.list("initContainers").filter(|container| container.string("restartPolicy") != "Always")
    {
        for field in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"]
            .iter()
            .filter_map(|field| container.child(field))
        {
            faults.add(field, "an init container may have this only with restartPolicy: Always");
        }
    }
    let spreads = spec.list("topologySpreadConstraints");
    let spreads =
        spreads.map(|spread| (spread, (spread.string("topologyKey"), spread.string("whenUnsatisfiable"))));
    faults.unique(spreads, "topologyKey and whenUnsatisfiable");
}

pub fn container<'a>(container: Node<'a>, faults: &mut Faults<'a>) {
    let security = container.child("securityContext");
    let is_privileged = security.is_true("privileged");
    if let Some(security) =
        security.filter(|security| security.boolean("allowPrivilegeEscalation") == Some(false))
    {
        let is_admin =
            security.child("capabilities").list("add").any(|added| added.text() == Some("CAP_SYS_ADMIN"));
        if is_privileged || is_admin {
            faults.add(security, "allowPrivilegeEscalation cannot be false with privileged or CAP_SYS_ADMIN");
        }
    }
    for mount in container
        .list("volumeMounts")
        .filter(|mount| !is_privileged && mount.string("mountPropagation") == "Bidirectional")
    {
        faults.add(mount, "only a privileged container may have Bidirectional mountPropagation");
    }
}

pub fn seccomp<'a>(profile: Node<'a>, faults: &mut Faults<'a>) {
    if profile.string("type") == "Localhost" && profile.child("localhostProfile").is_none() {
        faults.missing(profile, "localhostProfile");
    }
}

pub fn resources<'a>(resources: Node<'a>, faults: &mut Faults<'a>) {
    let limits = resources.child("limits");
    let is_extended = |name: &str| name.contains('/') && !name.contains("kubernetes.io/");
    for request in resources.child("requests").into_iter().flat_map(Node::entries) {
        let Some(amount) = quantity::of(request.value) else { continue };
        let must_equal = is_extended(request.key) || request.key.starts_with("hugepages-");
        let limit = limits.and_then(|limits| limits.get(request.key).ok()?);
        match limit.map(|limit| (limit, quantity::of(limit))) {
            Some((limit, Some(most))) if quantity::exceeds(amount, most) => {
                faults.expected(request.value, &format!("at most the limit of {}", shown(limit)));
            }
            Some((limit, Some(most))) if must_equal && quantity::exceeds(most, amount) => {
                faults.expected(request.value, &format!("the same as the limit of {}", shown(limit)));
            }
            None if must_equal => faults.add(request.value, "this resource needs a limit of the same amount"),
            _ => {}
        }
    }
    for limit in limits.into_iter().flat_map(Node::entries).filter(|limit| is_extended(limit.key)) {
        if quantity::of(limit.value).is_some_and(|amount| (amount - amount.round()).abs() >= 0.001) {
            faults.expected(limit.value, "a whole number");
        }
    }
}
