//! What runs and scales pods.

use foldhash::{HashMap, HashSet};
use yaml::Node;

use super::pods;
use crate::faults::Faults;
use crate::formats;
use crate::read::{self, Read};

/// The spec of anything that has a selector and a pod template.
pub fn controller<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let claims = spec.list("volumeClaimTemplates").map(|claim| claim.child("metadata").string("name"));
    pods::mounts(spec.child("template").child("spec"), claims, faults);

    let Some(selector) = spec.child("selector").filter(|selector| selector.is_mapping()) else { return };
    if selector.child("matchLabels").is_none_or(Node::is_empty)
        && selector.given("matchExpressions").is_none()
    {
        return faults.add(selector, "the selector is empty; give it matchLabels");
    }
    selects_template(spec, selector.child("matchLabels"), selector.child("matchExpressions"), faults);
}

fn selects_template<'a>(
    spec: Node<'a>,
    pairs: Option<Node<'a>>,
    expressions: Option<Node<'a>>,
    faults: &mut Faults<'a>,
) {
    let Some(template) = spec.child("template") else { return };
    let text = |node: Node<'a>| node.text().unwrap_or_default();
    let labels = template.child("metadata").child("labels").into_iter().flat_map(Node::entries);
    let labels: HashMap<_, _> = labels.map(|label| (label.key, text(label.value))).collect();
    let mut refuse = |node, key: &str| {
        let found =
            labels.get(key).map_or(format!("has no label {key}"), |value| format!("has {key}={value}"));
        faults.add(node, format!("the selector does not match the pod template, which {found}"));
    };
    for pair in pairs
        .into_iter()
        .flat_map(Node::entries)
        .filter(|pair| labels.get(pair.key) != Some(&text(pair.value)))
    {
        refuse(pair.value, pair.key);
    }
    for expression in expressions.into_iter().flat_map(Node::items) {
        let label = labels.get(expression.string("key"));
        let is_listed = expression.list("values").any(|value| Some(&text(value)) == label);
        let matches = match expression.string("operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            _ => true,
        };
        if !matches {
            refuse(expression, expression.string("key"));
        }
    }
}

pub fn replication_controller<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let template = spec.child("template");
    pods::mounts(template.child("spec"), [], faults);
    selects_template(spec, spec.child("selector"), None, faults);
    if [spec.child("selector"), template.child("metadata").child("labels")]
        .iter()
        .all(|labels| labels.is_none_or(Node::is_empty))
    {
        faults.missing(spec, "selector");
    }
}

/// `None` if the field is not given.
fn is_zero(update: Option<Node>, field: &str) -> Option<bool> {
    update
        .child(field)
        .map(|amount| read::integer(amount) == Some(0) || amount.text().and_then(formats::percent) == Some(0))
}

pub fn deployment<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    controller(spec, faults);
    let update = spec.child("strategy").child("rollingUpdate");
    if let (Some(node), Some(true), Some(true)) =
        (update, is_zero(update, "maxSurge"), is_zero(update, "maxUnavailable"))
    {
        faults.add(node, "maxSurge and maxUnavailable cannot both be 0");
    }
    let deadline = spec.integer("progressDeadlineSeconds").unwrap_or(600);
    if deadline <= spec.integer("minReadySeconds").unwrap_or(0) {
        let node = spec.child("progressDeadlineSeconds").or(spec.child("minReadySeconds")).unwrap_or(spec);
        faults.add(
            node,
            format!("progressDeadlineSeconds is {deadline}, and must be more than minReadySeconds"),
        );
    }
}

pub fn daemon_set<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    controller(spec, faults);
    let strategy = spec.child("updateStrategy").filter(|strategy| strategy.string("type") != "OnDelete");
    if let update @ Some(node) = strategy.child("rollingUpdate")
        && is_zero(update, "maxSurge").unwrap_or(true) == is_zero(update, "maxUnavailable").unwrap_or(false)
    {
        faults.add(node, "exactly one of maxSurge and maxUnavailable must be 0; their defaults are 0 and 1");
    }
}

pub fn job<'a>(job: Node<'a>, faults: &mut Faults<'a>) {
    let Some(spec) = job.child("spec") else { return };
    if spec.is_true("manualSelector") {
        let Some(selector) = spec.child("selector") else { return faults.missing(spec, "selector") };
        selects_template(spec, selector.child("matchLabels"), selector.child("matchExpressions"), faults);
    } else if let Some(name) =
        job.child("metadata").child("name").filter(|name| name.text().is_some_and(|name| name.len() > 63))
    {
        faults.expected(name, "at most 63 characters");
    }
}

pub fn job_spec<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    let pod = spec.child("template").child("spec");
    pods::mounts(pod, [], faults);
    if spec.string("completionMode") == "Indexed"
        && spec.child("completions").is_none()
        && spec.child("parallelism").is_some()
    {
        faults.missing(spec, "completions");
    }
    let Some(policy) = spec.child("podFailurePolicy") else { return };
    if pod.string("restartPolicy") == "OnFailure" {
        faults.add(policy, "a podFailurePolicy needs restartPolicy: Never");
    }
    let names: HashSet<_> = pod
        .list("containers")
        .chain(pod.list("initContainers"))
        .map(|container| container.string("name"))
        .collect();
    for name in policy.list("rules").filter_map(|rule| rule.child("onExitCodes").child("containerName")) {
        if name.text().is_some_and(|name| !names.contains(name)) {
            faults.expected(name, "the name of one of the pod's containers");
        }
    }
}

pub fn exit_codes<'a>(codes: Node<'a>, faults: &mut Faults<'a>) {
    let values = || codes.list("values").filter_map(read::integer);
    if !values().is_sorted() {
        faults.add(codes, "the values must be in ascending order");
    }
    if codes.string("operator") == "In" && values().any(|code| code == 0) {
        faults.add(codes, "0 is not a failure, so it cannot be among the values of In");
    }
}

pub fn autoscaler<'a>(spec: Node<'a>, faults: &mut Faults<'a>) {
    if let (Some(node), Some(least), Some(most)) =
        (spec.child("maxReplicas"), spec.integer("minReplicas"), spec.integer("maxReplicas"))
        && most < least
    {
        faults.expected(node, &format!("at least minReplicas, which is {least}"));
    }
}
