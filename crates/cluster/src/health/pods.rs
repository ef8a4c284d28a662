//! Why a workload is not ready, in the words of its pods. Only the pods of its present spec count.

use serde_json::Value as Json;

use super::status::{self, condition, explanation};
use crate::api::{Connection, Fault, escaped};
use crate::json::Fields;

/// Why a container waits, where waiting longer does not help.
const LASTING: [&str; 5] =
    ["ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName", "CrashLoopBackOff"];
/// These pass if a Secret or ConfigMap that is applied a moment later was all that the container lacked.
const LASTING_AFTER_GRACE: [&str; 3] =
    ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];
/// Between its restarts, a container in a crash loop may show as ended and not as waiting.
const RESTARTS_OF_A_LOOP: i64 = 3;

pub struct Trouble {
    pub reason: String,
    /// Whether it will not mend by itself.
    pub is_lasting: bool,
    pub crash: Option<Crash>,
}

/// A container that has failed.
pub struct Crash {
    pub pod: Json,
    pub container: String,
}

/// Whether kstatus calls this object current although it has failed, or its pods may have.
pub fn may_fail_unnoticed(object: &Json) -> bool {
    match object.group_kind() {
        ("", "Pod") => object.text("/status/phase") == "Failed",
        ("batch", "Job") => {
            ["Complete", "Suspended"].iter().all(|end| condition(object, end, "True").is_none())
        }
        _ => false,
    }
}

pub async fn worst_trouble(object: &Json, connection: &Connection) -> Result<Option<Trouble>, Fault> {
    let pods = match object.group_kind() {
        ("", "Pod") => vec![object.clone()],
        ("apps", "Deployment") => pods_of_deployment(object, connection).await?,
        ("apps", "ReplicaSet" | "StatefulSet" | "DaemonSet") | ("batch", "Job") => {
            let mut pods = owned_by(object, "/api/v1", "pods", connection).await?;
            pods.retain(|pod| is_of_present_spec(pod, object));
            pods
        }
        _ => Vec::new(),
    };
    // A controller replaces a pod that has failed, unless it is a Job that has given up.
    let is_last_try = object["kind"] == "Pod" || condition(object, "Failed", "True").is_some();
    let counts = |pod: &&Json| {
        pod.text("/metadata/deletionTimestamp").is_empty()
            && (is_last_try || pod.text("/status/phase") != "Failed")
    };
    Ok(pods.iter().filter(counts).filter_map(trouble_of).min_by_key(|trouble| !trouble.is_lasting))
}

/// As the controller does, this knows the new ReplicaSet by its template. The revision in the Deployment's
/// annotation would still name the old one just after a change.
async fn pods_of_deployment(deployment: &Json, connection: &Connection) -> Result<Vec<Json>, Fault> {
    let template_of = |owner: &Json| {
        let mut template = owner.at("/spec/template").clone();
        if let Some(Json::Object(labels)) = template.pointer_mut("/metadata/labels") {
            labels.remove("pod-template-hash");
        }
        template
    };
    let revision = |set: &&Json| set.annotation("deployment.kubernetes.io/revision")?.parse::<u64>().ok();
    let sets = owned_by(deployment, "/apis/apps/v1", "replicasets", connection).await?;
    let template = template_of(deployment);
    match sets.iter().filter(|set| template_of(set) == template).max_by_key(revision) {
        Some(set) => owned_by(set, "/api/v1", "pods", connection).await,
        None => Ok(Vec::new()),
    }
}

/// The selector only makes the list shorter. The owner's UID decides.
async fn owned_by(
    owner: &Json,
    root: &str,
    plural: &str,
    connection: &Connection,
) -> Result<Vec<Json>, Fault> {
    let pair = |(key, value): (&String, &Json)| format!("{key}={}", value.as_str().unwrap_or_default());
    let selector = Vec::from_iter(owner.entries("/spec/selector/matchLabels").map(pair)).join(",");
    let namespace = escaped(owner.text("/metadata/namespace"));
    let path = format!("{root}/namespaces/{namespace}/{plural}?labelSelector={}", escaped(&selector));
    let mut objects = connection.list(&path).await?;
    objects
        .retain(|object| object.controller().is_some_and(|found| found["uid"] == owner["metadata"]["uid"]));
    Ok(objects)
}

fn is_of_present_spec(pod: &Json, owner: &Json) -> bool {
    let revisions = match owner.text("/kind") {
        "Job" => return true,
        "StatefulSet" if status::is_stale(owner) => return false,
        "StatefulSet" => {
            pod.label("controller-revision-hash").zip(owner.at("/status/updateRevision").as_str())
        }
        "DaemonSet" => pod
            .label("pod-template-generation")
            .zip(owner.annotation("deprecated.daemonset.template.generation")),
        _ => None,
    };
    if let Some((own, present)) = revisions {
        return own == present;
    }
    let template = owner.at("/spec/template");
    let is_run =
        |wanted: &Json| pod.items("/spec/containers").iter().any(|own| own["image"] == wanted["image"]);
    template.entries("/metadata/labels").all(|(key, value)| pod.label(key) == value.as_str())
        && template.items("/spec/containers").iter().all(is_run)
}

pub(super) fn trouble_of(pod: &Json) -> Option<Trouble> {
    let name = pod.text("/metadata/name");
    let containers =
        pod.items("/status/initContainerStatuses").iter().chain(pod.items("/status/containerStatuses"));
    let troubles = containers.filter_map(|container| trouble_of_container(container, pod));
    if let Some(trouble) = troubles.min_by_key(|trouble| !trouble.is_lasting) {
        return Some(trouble);
    }
    if pod.text("/status/phase") == "Failed" {
        let cause =
            if pod["status"]["reason"].is_string() { explanation(&pod["status"]) } else { "Failed".into() };
        return Some(Trouble { reason: format!("pod {name}: {cause}"), is_lasting: true, crash: None });
    }
    let refusal = condition(pod, "PodScheduled", "False")?;
    let is_lasting = refusal["reason"] == "Unschedulable" && status::is_past_grace(pod);
    Some(Trouble { reason: format!("pod {name}: {}", explanation(refusal)), is_lasting, crash: None })
}

fn trouble_of_container(container: &Json, pod: &Json) -> Option<Trouble> {
    let (name, waiting) = (container.text("/name"), container.at("/state/waiting"));
    let exit_in = |state: &str| {
        let end = &container[state]["terminated"];
        let code = end.number("/exitCode").filter(|code| *code != 0)?;
        let cause = end["reason"].as_str().map(|reason| format!(" ({reason})")).unwrap_or_default();
        Some(format!("it exited with {code}{cause}"))
    };
    let restarts = container.number("/restartCount").unwrap_or(0);
    let (cause, is_lasting, has_crashed) = match (waiting.text("/reason"), exit_in("state")) {
        ("CrashLoopBackOff", _) => {
            let exit = exit_in("lastState").map(|exit| format!("CrashLoopBackOff: {exit}"));
            (exit.unwrap_or_else(|| explanation(waiting)), true, true)
        }
        (_, Some(exit)) if pod.text("/status/phase") == "Failed" => (exit, true, true),
        (_, Some(exit)) if restarts >= RESTARTS_OF_A_LOOP => {
            (format!("{exit} after {restarts} restarts"), true, true)
        }
        (_, Some(exit)) => (exit, false, false),
        ("" | "PodInitializing", None) => return None,
        (reason, None) => {
            let has_lasted = LASTING_AFTER_GRACE.contains(&reason) && status::is_past_grace(pod);
            (explanation(waiting), LASTING.contains(&reason) || has_lasted, false)
        }
    };
    Some(Trouble {
        reason: format!("pod {}, container {name}: {cause}", pod.text("/metadata/name")),
        is_lasting,
        crash: has_crashed.then(|| Crash { pod: pod.clone(), container: name.into() }),
    })
}
