//! An object's status, by the rules of kstatus (`sigs.k8s.io/cli-utils`), which Flux and kpt also wait by.
//!
//! The checks are in kstatus's order, so that the same one decides. Only the wording differs.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use crate::json::Fields;

/// How long a new pod may lack a node, or something that it mounts, before that counts as a failure.
const GRACE: SignedDuration = SignedDuration::from_secs(15);

#[derive(Debug, PartialEq)]
pub enum Status {
    Current,
    InProgress(String),
    Failed(String),
}

/// The first check that does not pass gives its status as the error.
type Checks = Result<(), Status>;

pub fn of(object: &Json) -> Status {
    let checks = any_kind(object).and_then(|()| match object.group_kind() {
        ("apps" | "extensions", "Deployment") => deployment(object),
        ("apps" | "extensions", "DaemonSet") => daemon_set(object),
        ("apps" | "extensions", "ReplicaSet") => replica_set(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "PersistentVolumeClaim") => require(object.text("/status/phase") == "Bound", "it is not bound"),
        ("", "Service") => require(
            object.text("/spec/type") != "LoadBalancer" || !object.text("/spec/clusterIP").is_empty(),
            "it has no cluster IP yet",
        ),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        ("", "Secret" | "ConfigMap") | ("batch", "CronJob") | ("policy", "PodDisruptionBudget") => Ok(()),
        _ => ready_condition(object),
    });
    checks.err().unwrap_or(Status::Current)
}

fn require(holds: bool, otherwise: &str) -> Checks {
    if holds { Ok(()) } else { Err(Status::InProgress(otherwise.into())) }
}

/// Requires the count in this field of the status to reach `wanted`. `what` ends "1 of 3 …".
fn at_least(object: &Json, field: &str, wanted: i64, what: &str) -> Checks {
    let count = count(object, field);
    require(count >= wanted, &format!("{count} of {wanted} {what}"))
}

fn no_extra_pods(object: &Json) -> Checks {
    let extra = count(object, "replicas") - replicas(object);
    require(extra <= 0, &format!("it has {extra} more than the {} replicas that it should", replicas(object)))
}

fn count(object: &Json, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}

fn replicas(object: &Json) -> i64 {
    object.number("/spec/replicas").unwrap_or(1)
}

/// Each condition's type and status, and the condition itself.
fn conditions(object: &Json) -> impl Iterator<Item = (&str, &str, &Json)> {
    object.items("/status/conditions").iter().map(|found| (found.text("/type"), found.text("/status"), found))
}

pub fn condition<'o>(object: &'o Json, name: &str, status: &str) -> Option<&'o Json> {
    conditions(object).find(|found| (found.0, found.1) == (name, status)).map(|found| found.2)
}

/// The `reason` and `message` of a condition or of a container's state, or else what the condition is.
pub fn explanation(condition: &Json) -> String {
    match (condition.text("/reason"), condition.text("/message").trim()) {
        ("", "") => format!("{} is {}", condition.text("/type"), condition.text("/status")),
        (text, "") | ("", text) => text.into(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

pub fn is_past_grace(pod: &Json) -> bool {
    let created = pod.text("/metadata/creationTimestamp").parse::<Timestamp>();
    created.ok().is_none_or(|created| Timestamp::now().duration_since(created) >= GRACE)
}

/// Whether the status is about an earlier spec.
pub fn is_stale(object: &Json) -> bool {
    let generations = object.number("/metadata/generation").zip(object.number("/status/observedGeneration"));
    generations.is_some_and(|(latest, observed)| latest != observed)
}

fn any_kind(object: &Json) -> Checks {
    require(object.text("/metadata/deletionTimestamp").is_empty(), "it is being deleted")?;
    require(!is_stale(object), "its controller has not seen its latest change")?;
    for (name, status, condition) in conditions(object) {
        match (name, status) {
            ("Reconciling", "True") => return Err(Status::InProgress(explanation(condition))),
            ("Stalled", "True") => return Err(Status::Failed(explanation(condition))),
            _ => {}
        }
    }
    Ok(())
}

fn ready_condition(object: &Json) -> Checks {
    for (name, status, condition) in conditions(object) {
        match (name, status) {
            ("Ready", "True") => break,
            ("Ready", "False" | "Unknown") => return Err(Status::InProgress(explanation(condition))),
            _ => {}
        }
    }
    Ok(())
}

fn deployment(object: &Json) -> Checks {
    // Without a deadline, the controller keeps no `Progressing` condition.
    let deadline = object.number("/spec/progressDeadlineSeconds");
    let mut has_progressed = deadline.is_none_or(|seconds| seconds == i64::from(i32::MAX));
    for (name, status, condition) in conditions(object) {
        match (name, status, condition.text("/reason")) {
            ("Progressing", _, "ProgressDeadlineExceeded") => {
                return Err(Status::Failed(explanation(condition)));
            }
            ("Progressing", "True", "NewReplicaSetAvailable") => has_progressed = true,
            _ => {}
        }
    }
    let wanted = replicas(object);
    // A quota or an admission policy that refuses the pods leaves no pod to ask.
    let refusal = condition(object, "ReplicaFailure", "True");
    let explained = |status| refusal.map_or(status, |refusal| Status::InProgress(explanation(refusal)));
    at_least(object, "replicas", wanted, "replicas exist").map_err(explained)?;
    at_least(object, "updatedReplicas", wanted, "replicas are updated").map_err(explained)?;
    no_extra_pods(object)?;
    at_least(object, "availableReplicas", count(object, "updatedReplicas"), "replicas are available")?;
    at_least(object, "readyReplicas", wanted, "replicas are ready")?;
    require(has_progressed, "its new ReplicaSet is not available")?;
    require(condition(object, "Available", "True").is_some(), "it is not available")
}

fn stateful_set(object: &Json) -> Checks {
    if object.text("/spec/updateStrategy/type") == "OnDelete" {
        return Ok(());
    }
    let wanted = replicas(object);
    at_least(object, "replicas", wanted, "replicas exist")?;
    at_least(object, "readyReplicas", wanted, "replicas are ready")?;
    no_extra_pods(object)?;
    if let Some(partition) = object.number("/spec/updateStrategy/rollingUpdate/partition") {
        return at_least(object, "updatedReplicas", wanted - partition, "replicas are updated");
    }
    at_least(object, "currentReplicas", wanted, "replicas are of the current revision")?;
    let is_updated = object.text("/status/currentRevision") == object.text("/status/updateRevision");
    require(is_updated, "its pods are of an earlier revision")
}

fn replica_set(object: &Json) -> Checks {
    if let Some(failure) = condition(object, "ReplicaFailure", "True") {
        return Err(Status::InProgress(explanation(failure)));
    }
    let wanted = replicas(object);
    at_least(object, "fullyLabeledReplicas", wanted, "replicas have their labels")?;
    at_least(object, "availableReplicas", wanted, "replicas are available")?;
    at_least(object, "readyReplicas", wanted, "replicas are ready")?;
    no_extra_pods(object)
}

fn daemon_set(object: &Json) -> Checks {
    let needed = ["/metadata/generation", "/status/observedGeneration", "/status/desiredNumberScheduled"];
    require(needed.iter().all(|field| object.number(field).is_some()), "its controller has not seen it")?;
    let wanted = count(object, "desiredNumberScheduled");
    at_least(object, "currentNumberScheduled", wanted, "pods are scheduled")?;
    at_least(object, "updatedNumberScheduled", wanted, "pods are updated")?;
    at_least(object, "numberAvailable", wanted, "pods are available")?;
    at_least(object, "numberReady", wanted, "pods are ready")
}

/// A Job that runs is current, since it may be meant to run for days.
fn job(object: &Json) -> Checks {
    for (name, status, condition) in conditions(object) {
        match (name, status) {
            ("Complete", "True") => return Ok(()),
            ("Failed", "True") => return Err(Status::Failed(explanation(condition))),
            ("Suspended", "True") if object["spec"]["suspend"] == true => return Ok(()),
            _ => {}
        }
    }
    require(!object.text("/status/startTime").is_empty(), "it has not started")
}

fn pod(object: &Json) -> Checks {
    match object.text("/status/phase") {
        // To kstatus, a pod that has ended is current either way. `pods` tells the two apart.
        "Succeeded" | "Failed" => Ok(()),
        "Running" if condition(object, "Ready", "True").is_some() => Ok(()),
        "Running" => {
            let crashes = |container: &Json| container.text("/state/waiting/reason") == "CrashLoopBackOff";
            if object.items("/status/containerStatuses").iter().any(crashes) {
                return Err(Status::Failed("CrashLoopBackOff".into()));
            }
            require(false, "it runs, but is not ready")
        }
        "Pending" => match condition(object, "PodScheduled", "False") {
            Some(refusal) if refusal["reason"] == "Unschedulable" && is_past_grace(object) => {
                Err(Status::Failed(explanation(refusal)))
            }
            _ => require(false, "it is pending"),
        },
        _ => require(false, "its phase is unknown"),
    }
}

fn definition(object: &Json) -> Checks {
    for (name, status, condition) in conditions(object) {
        match (name, status) {
            ("Established", "True") => return Ok(()),
            ("Established", "False") if condition["reason"] == "Installing" => {}
            ("NamesAccepted" | "Established", "False") => return Err(Status::Failed(explanation(condition))),
            _ => {}
        }
    }
    require(false, "it is not established")
}
