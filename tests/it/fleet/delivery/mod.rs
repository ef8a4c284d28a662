//! What is written is what Flux, Argo CD and kubectl apply, and in the order that was asked for.

mod bootstrap;
mod encrypted;
mod flux;
mod order;
mod output;
mod waves;

use std::ops::Deref;

use serde_json::Value;

use super::builder::*;
use crate::support::{Scratch, data, has_tools};

/// A fleet with the one site `a`, in a Git repository: in the tree, or with a shipped branch.
struct Delivery {
    fleet: Fleet,
    is_shipped: bool,
}

/// Runs the test on an empty fleet of each kind, with these settings.
fn on_both_kinds(settings: &str, test: impl Fn(&Delivery)) {
    if !has_tools(&["git"]) {
        return;
    }
    for is_shipped in [false, true] {
        let fleet = Fleet::new(settings);
        fleet.site("a", "tier: edge").start_git();
        if is_shipped {
            fleet.run("kweave ship --init").success();
        }
        test(&Delivery { fleet, is_shipped });
    }
}

impl Deref for Delivery {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Delivery {
    /// Gives the site the deployment `a/NAME-app` of these objects. `after` are the items of a flow list.
    fn place(&self, name: &str, objects: &str, after: &str) -> &Self {
        let topology = stated("Template", "app", &format!("templateId: {name}"))
            + &stated("Sites", "edge", "select: {metadata: {Site.tier: edge}}")
            + &stated(
                "Placement",
                name,
                &format!("templates: [{{template: app, sites: [edge], after: [{after}]}}]"),
            );
        self.template(name, objects).write(&format!("topologies/{name}/topology.yaml"), topology);
        self
    }

    #[track_caller]
    fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        self.fleet.edit(path, old, new);
        self
    }

    fn unplace(&self, name: &str) -> &Self {
        self.remove(&format!("topologies/{name}"));
        self
    }

    /// Renders or ships, and gives the warnings. Doing so again must change nothing.
    #[track_caller]
    fn deliver(&self) -> String {
        if !self.is_shipped {
            return self.render();
        }
        let outcome = self.run("git add -A && git commit -qm change --allow-empty && kweave ship");
        let warnings = outcome.stderr.clone();
        outcome.success();
        let again =
            "tip=$(git rev-parse shipped) && kweave ship --full && test $tip = $(git rev-parse shipped)";
        self.run(again).success();
        warnings
    }

    /// Approves the deployments that match, and delivers.
    #[track_caller]
    fn approve(&self, pattern: &str) {
        self.deliver();
        self.run(&format!("kweave approve '{pattern}'")).success();
        self.deliver();
    }

    /// A copy of what a cluster fetches.
    fn fetched(&self) -> Fleet {
        let copy = Fleet(Scratch::new());
        let archive = if self.is_shipped { "git archive shipped" } else { "tar -c --exclude=.git ." };
        self.run(&format!("{archive} | tar -x -C '{}'", copy.path("").display())).success();
        copy
    }

    fn on_cluster(&self) -> Vec<String> {
        let fetched = self.fetched();
        if fetched.has("clusters/a/.gitkeep") { Vec::new() } else { fetched.names("clusters/a") }
    }

    #[track_caller]
    fn expect(&self, name: &str, state: &str, reason: &str) {
        let rows = self.run(&format!("kweave status --id a/{name}-app -o json")).success();
        let row = &serde_json::from_str::<Value>(&rows).unwrap()[0];
        assert!(
            row["state"] == state && row["reason"].as_str().unwrap_or_default().contains(reason),
            "{row}"
        );
    }
}

/// An object in the namespace `shop`.
fn object(api_version: &str, kind: &str, name: &str, annotations: &str, body: &str) -> String {
    resource(api_version, kind, name, annotations, &format!("  namespace: shop\n{body}"))
}

fn settings(name: &str) -> String {
    object("v1", "ConfigMap", name, "", "data: {log: info}")
}

fn namespace() -> String {
    resource("v1", "Namespace", "shop", "", "")
}

/// The CRD of `Database.example.com`.
fn crd(versions: &[&str]) -> String {
    let schema = "{openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {mode: {type: string}, safe: {type: boolean}}}}}}";
    let versions =
        versions.iter().map(|version| format!("{{name: {version}, served: true, schema: {schema}}}"));
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Database, plural: databases}}, versions: [{}]}}",
        Vec::from_iter(versions).join(", ")
    );
    resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "databases.example.com", "", &spec)
}

/// The objects that Flux gathers from a directory: its YAML files, through kustomize.
fn gathered(fetched: &Fleet, directory: &str, components: &[Value]) -> Vec<Value> {
    let listed =
        "echo resources:; find . -name '*.y*ml' | grep -v -e /cloudbuild.yaml -e .zip/ | sed 's/^/- /'";
    let script = format!(
        "cd {directory} && test -f kustomization.yaml && kustomize build && exit
         recipe=$({listed}; echo 'components: {}') && echo \"$recipe\" > kustomization.yaml
         kustomize build --load-restrictor LoadRestrictionsNone && rm kustomization.yaml",
        Value::from(components)
    );
    data(&fetched.run(&script).success())
}
