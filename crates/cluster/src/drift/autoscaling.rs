//! Whether a workload's `replicas` are an autoscaler's to set. `kubectl scale` is no autoscaler.

use sdk::Resource;
use serde_json::Value as Json;

use super::ownership::managers_of_replicas;
use crate::api::{Connection, escaped};
use crate::json::Fields;

/// Parts of the names under which autoscalers write. The controller manager runs the HorizontalPodAutoscalers.
const MANAGERS: [&str; 3] = ["kube-controller-manager", "autoscal", "keda"];

/// `shipped` are all the objects of the site. They stand in for the cluster's autoscalers if the user may
/// not list those.
pub async fn is_autoscaled(workload: &Json, shipped: &[&Resource], connection: &Connection) -> bool {
    if managers_of_replicas(workload).any(|manager| MANAGERS.iter().any(|part| manager.contains(part))) {
        return true;
    }
    // A HorizontalPodAutoscaler leaves alone what a person has scaled to nothing.
    if workload.number("/spec/replicas") == Some(0) {
        return false;
    }
    let namespace = workload.text("/metadata/namespace");
    let path = format!("/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers", escaped(namespace));
    let autoscalers = connection.list(&path).await.unwrap_or_else(|_| {
        let is_autoscaler = |object: &&&Resource| {
            object.is("autoscaling", "HorizontalPodAutoscaler")
                && ["", namespace].contains(&object.identity().namespace.as_str())
        };
        shipped.iter().filter(is_autoscaler).map(|object| object.root().to_json()).collect()
    });
    autoscalers.iter().map(|autoscaler| autoscaler.at("/spec/scaleTargetRef")).any(|target| {
        target.group_kind() == workload.group_kind() && target["name"] == workload["metadata"]["name"]
    })
}
