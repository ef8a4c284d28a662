//! Kubernetes' real workload controllers, with a stand-in for the kubelet that only writes pods' statuses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use super::api_server::{ApiServer, Endpoint, Server};
use crate::support::{Scratch, has_tools};

/// A pod becomes ready, unless its first image's tag ends in one of these.
const FAILURES: [(&str, &str); 2] = [("-typo", "ImagePullBackOff"), ("-crash", "CrashLoopBackOff")];

/// They run as long as this value lives.
pub struct Controllers {
    _manager: Server,
    _home: Scratch,
    is_stopped: Arc<AtomicBool>,
    kubelet: Option<JoinHandle<()>>,
}

impl Controllers {
    /// `None` if a program is missing; the test must then return.
    pub fn start(cluster: &ApiServer) -> Option<Self> {
        if !has_tools(&["kube-controller-manager", "curl"]) {
            return None;
        }
        let (home, is_stopped) = (Scratch::new(), Arc::<AtomicBool>::default());
        let arguments = format!(
            "--kubeconfig='{}' --secure-port=0 --leader-elect=false --controllers=deployment,replicaset,statefulset,job",
            cluster.kubeconfig().display()
        );
        let manager = Server::start(&home, "kube-controller-manager", &arguments);
        let (endpoint, stop) = (cluster.endpoint(), is_stopped.clone());
        let kubelet = std::thread::spawn(move || {
            while !stop.load(Ordering::Relaxed) {
                start_pods(&endpoint);
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        Some(Self { _manager: manager, _home: home, is_stopped, kubelet: Some(kubelet) })
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        _ = self.kubelet.take().map(JoinHandle::join);
    }
}

fn start_pods(endpoint: &Endpoint) {
    let pods: Value = serde_json::from_str(&endpoint.get("/api/v1/pods").1).unwrap_or_default();
    let is_new = |pod: &&Value| pod["status"]["containerStatuses"].is_null();
    for pod in pods["items"].as_array().into_iter().flatten().filter(is_new) {
        let container = &pod["spec"]["containers"][0];
        let failure = FAILURES.iter().find(|(end, _)| container["image"].as_str().unwrap().ends_with(end));
        let state =
            failure.map_or(json!({"running": {}}), |(_, reason)| json!({"waiting": {"reason": reason}}));
        let status = json!({"status": {
            "phase": if failure.is_some() { "Pending" } else { "Running" },
            "conditions": [{"type": "Ready", "status": if failure.is_some() { "False" } else { "True" }}],
            "containerStatuses": [{"name": container["name"], "ready": failure.is_none(), "state": state}],
        }});
        let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
        endpoint.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), &status);
    }
}
