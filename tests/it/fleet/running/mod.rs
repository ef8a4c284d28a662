//! `kweave live`, `wait` and `rollout --if-healthy`, against a real API server.
//!
//! kweave gets the credentials of a user who may only read, and only some namespaces.

mod faults;
mod live;
mod wait;
mod waves;

use std::ops::Deref;

use serde_json::{Value, json};

use super::builder::*;
use crate::hosts::{ApiServer, READER, READER_TOKEN};
use crate::support::{Outcome, Scratch};

const PASSWORD: &str = "correct-horse";

/// A Deployment of one container. `more` continues that container.
fn workload(name: &str, image: &str, more: &str) -> String {
    let spec = format!(
        "spec:\n  replicas: 1\n  selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    \
         metadata: {{labels: {{app: {name}}}}}\n    spec:\n      containers:\n      - {{name: main, image: '{image}', {more}}}"
    );
    resource("apps/v1", "Deployment", name, "", &spec)
}

/// Gives each site a namespace of its own name, so that one server can stand for all their clusters.
fn in_own_namespace(objects: &str) -> String {
    namespace_preparer(EXPAND, "namespace: '{{ site.id }}'")
        + &resource("v1", "Namespace", "_", "", "")
        + objects
}

struct Cluster(ApiServer);

impl Deref for Cluster {
    type Target = ApiServer;

    fn deref(&self) -> &ApiServer {
        &self.0
    }
}

impl Cluster {
    /// The reader may read these namespaces, though not the Namespace objects themselves.
    fn start(namespaces: &[&str]) -> Option<Self> {
        let cluster = Self(ApiServer::start_with_reader()?);
        let rules = json!([
            {"apiGroups": [""], "resources": ["pods", "pods/log", "configmaps", "secrets", "services"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": ["apps", "batch", "autoscaling", "example.com"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        ]);
        let (group, mut items) = ("rbac.authorization.k8s.io/v1", Vec::new());
        for namespace in namespaces {
            let metadata = json!({"name": "reader", "namespace": namespace});
            items.extend([
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
                json!({"apiVersion": group, "kind": "Role", "metadata": metadata, "rules": rules}),
                json!({"apiVersion": group, "kind": "RoleBinding", "metadata": metadata,
                    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "name": READER}]}),
            ]);
        }
        if items.is_empty() {
            return Some(cluster);
        }
        let scratch = Scratch::new();
        scratch.write("roles.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
        cluster.apply(&scratch, "roles.json");
        Some(cluster)
    }

    /// As Flux would.
    #[track_caller]
    fn apply(&self, scratch: &Scratch, path: &str) {
        self.run(scratch, &format!("kubectl apply --server-side --force-conflicts -R -f {path}")).success();
    }

    #[track_caller]
    fn patch(&self, path: &str, patch: Value) {
        let (status, reply) = self.endpoint().patch(path, &patch);
        assert_eq!(status, 200, "{reply}");
    }

    /// Writes the status that the controllers would, once the Deployment's pods are ready.
    #[track_caller]
    fn roll_out(&self, namespace: &str, name: &str) {
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
        let deployment: Value = serde_json::from_str(&self.endpoint().get(&path).1).unwrap();
        let count = &deployment["spec"]["replicas"];
        let status = json!({"status": {
            "observedGeneration": deployment["metadata"]["generation"],
            "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
            "conditions": [
                {"type": "Available", "status": "True"},
                {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
            ],
        }});
        self.patch(&format!("{path}/status"), status);
    }

    /// A kubeconfig in which each of these contexts is the reader on this server.
    fn contexts(&self, names: &[&str]) -> Kubeconfig {
        let mut config = Kubeconfig { home: Scratch::new(), entries: Vec::new() };
        names.iter().for_each(|name| config.add(name, self.entry(), json!({"token": READER_TOKEN})));
        config
    }

    /// Its entry in a kubeconfig.
    fn entry(&self) -> Value {
        json!({"server": self.endpoint().url, "certificate-authority": self.endpoint().certificate})
    }

    /// By the server's own audit log.
    #[track_caller]
    fn assert_only_read(&self) {
        let verbs = self.verbs_of_reader();
        assert!(verbs.contains("get"), "{verbs:?}");
        assert!(verbs.iter().all(|verb| ["get", "list", "watch"].contains(&verb.as_str())), "{verbs:?}");
    }
}

/// The first context is the current one, and each has the namespace of its own name.
struct Kubeconfig {
    home: Scratch,
    entries: Vec<(String, Value, Value)>,
}

impl Kubeconfig {
    fn add(&mut self, name: &str, cluster: Value, user: Value) {
        self.entries.push((name.into(), cluster, user));
        let list =
            |entry: &dyn Fn(&(String, Value, Value)) -> Value| Vec::from_iter(self.entries.iter().map(entry));
        let config = json!({
            "current-context": self.entries[0].0,
            "contexts": list(&|(name, ..)| json!({"name": name, "context": {"cluster": name, "user": name, "namespace": name}})),
            "clusters": list(&|(name, cluster, _)| json!({"name": name, "cluster": cluster})),
            "users": list(&|(name, _, user)| json!({"name": name, "user": user})),
        });
        self.home.write("config", config.to_string());
    }

    /// A file that `KUBECONFIG` lists need not exist.
    fn script(&self, command: &str) -> String {
        let [absent, file] = ["absent", "config"].map(|name| self.home.path(name));
        format!("export KUBECONFIG='{}:{}'\n{command}", absent.display(), file.display())
    }

    fn run(&self, scratch: &Scratch, command: &str) -> Outcome {
        scratch.run(&self.script(command))
    }

    /// The entries that `kweave live` gives. The server may be slow on a busy machine.
    #[track_caller]
    fn live(&self, scratch: &Scratch, arguments: &str) -> Vec<Value> {
        let command = format!("kweave live --timeout 60 -o json {arguments}");
        serde_json::from_str(&self.run(scratch, &command).success()).unwrap()
    }

    #[track_caller]
    fn expect(&self, scratch: &Scratch, id: &str, health: &str, reason: &str) {
        let entries = self.live(scratch, id);
        assert_eq!(entries.len(), 1, "{entries:?}");
        assert_entry(&entries[0], health, reason);
    }
}

#[track_caller]
fn assert_entry(entry: &Value, health: &str, reason: &str) {
    assert!(
        entry["health"] == health && entry["reason"].as_str().unwrap_or_default().contains(reason),
        "{entry}"
    );
}
