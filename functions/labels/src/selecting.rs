//! Where resources select other objects by their labels.

use sdk::select::{Requirement, Selector};
use sdk::string_map::KeyEdits;
use sdk::{Identity, Resource};
use yaml::{Node, Step};

pub const POD: &str = "Pod";
pub const ANY_KIND: &str = "*";

/// A group, its kinds that have a selector, the path to that, and the kind that it selects. A list on
/// the way is stepped through.
type Selecting = (&'static str, &'static [&'static str], &'static [&'static str], &'static str);

const SELECTOR: &[&str] = &["spec", "selector"];
const CILIUM_POLICIES: &[&str] = &["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"];
const PROMETHEUS: &[&str] = &["Prometheus", "PrometheusAgent"];

/// The selectors that only their place tells. [`kind_selected_under`] has those that their key tells.
const SELECTING: &[Selecting] = &[
    ("", &["Service"], SELECTOR, POD),
    ("", &["PersistentVolumeClaim"], SELECTOR, "PersistentVolume"),
    ("policy", &["PodDisruptionBudget"], SELECTOR, POD),
    (
        "rbac.authorization.k8s.io",
        &["ClusterRole"],
        &["aggregationRule", "clusterRoleSelectors"],
        "ClusterRole",
    ),
    ("monitoring.coreos.com", &["PodMonitor"], SELECTOR, POD),
    ("monitoring.coreos.com", &["ServiceMonitor"], SELECTOR, "Service"),
    ("monitoring.coreos.com", PROMETHEUS, &["spec", "podMonitorSelector"], "PodMonitor"),
    ("monitoring.coreos.com", PROMETHEUS, &["spec", "serviceMonitorSelector"], "ServiceMonitor"),
    ("monitoring.coreos.com", PROMETHEUS, &["spec", "ruleSelector"], "PrometheusRule"),
    (
        "security.istio.io",
        &["AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"],
        SELECTOR,
        POD,
    ),
    ("networking.istio.io", &["Gateway"], SELECTOR, POD),
    ("networking.istio.io", &["Sidecar", "EnvoyFilter"], &["spec", "workloadSelector", "labels"], POD),
    ("networking.istio.io", &["DestinationRule"], &["spec", "subsets", "labels"], POD),
    ("cilium.io", CILIUM_POLICIES, &["spec", "endpointSelector"], POD),
    ("cilium.io", CILIUM_POLICIES, &["spec", "ingress", "fromEndpoints"], POD),
    ("cilium.io", CILIUM_POLICIES, &["spec", "egress", "toEndpoints"], POD),
];

/// The keys under which a pod has its terms of scheduling, each with a `labelSelector`.
const SCHEDULING: [&str; 3] = ["podAffinity", "podAntiAffinity", "topologySpreadConstraints"];

/// A selector other than a workload's own.
#[derive(Clone)]
pub struct Outside {
    pub selector: Selector,
    pub owner: Identity,
    /// The kind of the objects that it selects, or [`ANY_KIND`].
    pub kind: &'static str,
    /// The namespace of those objects; empty if it could be any.
    pub namespace: String,
}

/// The selectors of `owner` that mention an edited key.
pub fn selectors_in(owner: &Resource, edits: &KeyEdits) -> yaml::Result<Vec<Outside>> {
    let mut search = Search { owner, edits, found: Vec::new() };
    for &(group, kinds, path, kind) in SELECTING {
        if kinds.iter().any(|own_kind| owner.is(group, own_kind)) {
            search.along(owner.root(), path, kind)?;
        }
    }
    if !owner.identity().is_crd() && owner.document().text().contains("Selector") {
        search.anywhere(owner.root(), false)?;
    }
    Ok(search.found)
}

/// What a selector under this key selects, in whatever resource and at whatever depth.
fn kind_selected_under(key: &str, is_scheduling: bool) -> Option<&'static str> {
    match key {
        "podSelector" => Some(POD),
        "labelSelector" if is_scheduling => Some(POD),
        "namespaceSelector" => Some("Namespace"),
        "objectSelector" => Some(ANY_KIND),
        _ => None,
    }
}

struct Search<'s> {
    owner: &'s Resource,
    edits: &'s KeyEdits,
    found: Vec<Outside>,
}

impl Search<'_> {
    fn along(&mut self, node: Node, path: &[&str], kind: &'static str) -> yaml::Result<()> {
        let Some((key, rest)) = path.split_first() else { return Ok(()) };
        node.items().try_for_each(|item| self.along(item, path, kind))?;
        let Some(child) = node.get(key)? else { return Ok(()) };
        let outcome =
            if rest.is_empty() { self.add(node, child, kind) } else { self.along(child, rest, kind) };
        outcome.map_err(|error| error.under(Step::Key(key)))
    }

    fn anywhere(&mut self, node: Node, is_scheduling: bool) -> yaml::Result<()> {
        node.items().try_for_each(|item| self.anywhere(item, is_scheduling))?;
        for entry in node.entries() {
            let outcome = match kind_selected_under(entry.key, is_scheduling) {
                Some(kind) => self.add(node, entry.value, kind),
                None => self.anywhere(entry.value, is_scheduling || SCHEDULING.contains(&entry.key)),
            };
            outcome.map_err(|error| error.under(Step::Key(entry.key)))?;
        }
        Ok(())
    }

    /// `selectors` is one selector or a list of them, in the mapping `holder`.
    fn add(&mut self, holder: Node, selectors: Node, kind: &'static str) -> yaml::Result<()> {
        for node in selectors.items().chain([selectors]) {
            let Some(selector) = read_if_relevant(node, self.edits)? else { continue };
            let owner = self.owner.identity();
            let listed = holder.get("namespaces")?.into_iter().flat_map(Node::items);
            let mut namespaces: Vec<_> = listed.filter_map(Node::text).collect();
            if holder.get("namespaceSelector")?.is_some() || ![POD, "Service"].contains(&kind) {
                namespaces = vec![""];
            } else if namespaces.is_empty() {
                namespaces.push(&owner.namespace);
            }
            self.found.extend(namespaces.into_iter().map(|namespace| Outside {
                selector: selector.clone(),
                owner: owner.clone(),
                kind,
                namespace: namespace.into(),
            }));
        }
        Ok(())
    }
}

/// The `matchLabelKeys` and `mismatchLabelKeys` in a pod or a pod template.
pub fn grouping_keys(node: Node) -> Vec<String> {
    let mut keys: Vec<_> = node.items().flat_map(grouping_keys).collect();
    for entry in node.entries() {
        match entry.key {
            "matchLabelKeys" | "mismatchLabelKeys" => {
                keys.extend(entry.value.items().filter_map(Node::text).map(String::from));
            }
            _ => keys.extend(grouping_keys(entry.value)),
        }
    }
    keys
}

/// `None` if it mentions no edited key.
pub fn read_if_relevant(node: Node, edits: &KeyEdits) -> yaml::Result<Option<Selector>> {
    let labels = node.get("matchLabels")?.unwrap_or(node);
    if node.get("matchExpressions")?.is_none() && !labels.entries().any(|entry| edits.touches(entry.key)) {
        return Ok(None);
    }
    Ok(Some(read(node)?)
        .filter(|selector| selector.0.iter().any(|requirement| edits.touches(&requirement.key))))
}

/// A LabelSelector, or the plain mapping that Services and ReplicationControllers have.
fn read(selector: Node) -> yaml::Result<Selector> {
    let labels = selector.get("matchLabels")?.unwrap_or(selector).entries();
    let mut requirements: Vec<_> =
        labels.filter_map(|entry| Some(Requirement::equals(entry.key, entry.value.text()?))).collect();
    for expression in selector.get("matchExpressions")?.into_iter().flat_map(Node::items) {
        let operator = expression.text_at(&["operator"])?.unwrap_or_default();
        let values = expression.get("values")?.into_iter().flat_map(Node::items).filter_map(Node::text);
        requirements.push(Requirement {
            key: expression.text_at(&["key"])?.unwrap_or_default().into(),
            values: matches!(operator, "In" | "NotIn").then(|| values.map(Into::into).collect()),
            is_negated: matches!(operator, "NotIn" | "DoesNotExist"),
            bound: None,
        });
    }
    Ok(Selector(requirements))
}
