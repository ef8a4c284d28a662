//! Generated cases under the real kustomize, whose code the catalog's images are also built on.

use fastrand::Rng;
use serde_json::{Value, json};

use super::package;
use crate::support::{Scratch, data, has_tools};

const NAMES: [&str; 4] = ["web", "web-db", "api", "cache"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn stream(resources: &[Value]) -> String {
    resources.iter().map(|resource| format!("---\n{}", serde_yaml::to_string(resource).unwrap())).collect()
}

fn built_by_kustomize(resources: &str, mut kustomization: Value) -> Option<Vec<Value>> {
    kustomization["resources"] = json!(["app.yaml"]);
    kustomization["sortOptions"] = json!({"order": "fifo"});
    let scratch = Scratch::new();
    scratch.write("app.yaml", resources).write("kustomization.yaml", kustomization.to_string());
    let outcome = scratch.run("kustomize build");
    (outcome.code == Some(0)).then(|| data(&outcome.success()))
}

fn thing(rng: &mut Rng, kind: &str, name: &str) -> Value {
    let tier = pick(rng, &["front", "back"]);
    json!({
        "apiVersion": pick(rng, &["example.com/v1", "example.org/v2"]),
        "kind": kind,
        "metadata": {"name": name, "namespace": pick(rng, &["blue", "green"]), "labels": {"tier": tier},
            "annotations": {"example.com/owner": pick(rng, &["ann", "bob"])}},
        "given": {"word": format!("w{}", rng.u8(..)), "path": format!("a/b{}/c", rng.u8(..)), "count": rng.u8(..),
            "map": {"key": name, "n": rng.u8(..)}, "list": [{"name": "one", "value": tier}]},
        "spec": {"text": "x:y:z", "count": 1, "dotted.key": "old", "map": {"old": true}, "words": ["p", "q"],
            "env": [{"name": "HOST", "value": "h"}, {"name": "PORT", "value": "80"}, {"name": "PORT", "value": "81"}]},
    })
}

/// A reject entry with names and labels together is one of the listed differences.
fn selector(rng: &mut Rng, may_mix: bool) -> Value {
    let names = [
        ("kind", json!(pick(rng, &["Left", "Right", "Left|Right"]))),
        ("name", json!(pick(rng, &["web", "api", "web.*", "nothing"]))),
        ("namespace", json!(pick(rng, &["blue", "green"]))),
        ("group", json!("example.com")),
        ("version", json!("v2")),
    ];
    let labels = [
        ("labelSelector", json!(pick(rng, &["tier=front", "tier!=front", "tier in (back, other)", "!tier"]))),
        ("annotationSelector", json!("example.com/owner=ann")),
    ];
    let parts = match rng.bool() {
        _ if may_mix => [&names[..], &labels].concat(),
        true => names.to_vec(),
        false => labels.to_vec(),
    };
    parts.into_iter().filter(|_| rng.u8(..4) == 0).collect()
}

fn replacement(rng: &mut Rng) -> Value {
    let strings = [
        "spec.text",
        "spec.[dotted.key]",
        r"spec.dotted\.key",
        "spec.words.1",
        "spec.words.*",
        "spec.env.[name=PORT].value",
        "spec.env.*.value",
        "spec.env.0.value",
        "metadata.labels.tier",
    ];
    let missing = ["spec.new", "spec.deep.er", "spec.env.[name=NEW].value", "spec.env.*.more", "spec.made.0"];
    let (field, paths): (_, &[&str]) = match rng.u8(..6) {
        0 => ("given.map", &["spec.map"]),
        1 => ("given.count", &["spec.count", "spec.text", "spec.env.[name=HOST].value"]),
        _ => (
            pick(rng, &["given.word", "given.list.0.value", "given.list.[name=one].value", "metadata.name"]),
            &strings,
        ),
    };
    let mut source =
        json!({"kind": pick(rng, &["Left", "Right"]), "name": pick(rng, &NAMES), "fieldPath": field});
    let mut target = json!({"select": selector(rng, true), "reject": [selector(rng, false)],
        "fieldPaths": [pick(rng, paths)]});
    match rng.u8(..40) {
        0 => source["name"] = json!(pick(rng, &["", "nothing"])),
        1 => target["fieldPaths"] = json!([pick(rng, &missing)]),
        // kustomize cannot create two different things in one place.
        2..12 if paths.len() == strings.len() => {
            target["fieldPaths"] = json!([pick(rng, &missing), pick(rng, paths)]);
            target["options"] = json!({"create": true});
        }
        12..22 if paths.len() == strings.len() => {
            source["fieldPath"] = json!("given.path");
            source["options"] = json!({"delimiter": "/", "index": 1});
            target["options"] = json!({"delimiter": ":", "index": rng.i8(-1..5)});
        }
        _ => {}
    }
    json!({"source": source, "targets": [target]})
}

#[test]
fn replacements_agree_with_kustomize() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let count = std::env::var("KWEAVE_TEST_CASES").map_or(40, |count| count.parse().unwrap());
    let mut changed = 0;
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let things = ["Left", "Right"].map(|kind| NAMES.map(|name| thing(rng, kind, name))).concat();
        let replacements: Vec<_> = (0..4).map(|_| replacement(rng)).collect();
        let config = json!({"apiVersion": "fn.kpt.dev/v1alpha1", "kind": "ApplyReplacements", "replacements": replacements});

        let (scratch, input) = (Scratch::new(), stream(&things));
        let ours = scratch
            .write("config.json", config.to_string())
            .pipe("kweave-replacements --config config.json", &input);
        let ours = (ours.code != Some(1)).then(|| data(&ours.success()));
        assert_eq!(
            ours,
            built_by_kustomize(&input, json!({"replacements": replacements})),
            "seed {seed}: {config}"
        );
        changed += u64::from(ours.is_some_and(|ours| ours != things));
    }
    assert!(changed > count / 2, "only {changed} cases changed anything");
}

#[test]
fn the_field_tables_of_the_older_images_are_kustomizes() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let selector = json!({"matchLabels": {"app": "web"}});
    let term = json!({"labelSelector": selector});
    let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term],
        "preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": term}]});
    let pod = json!({"affinity": {"podAffinity": affinity, "podAntiAffinity": affinity}, "topologySpreadConstraints": [term],
        "initContainers": [{"image": "web"}], "containers": [{"image": "web:1"}, {"image": "webs:1"}]});
    let workload = json!({"selector": selector, "template": {"spec": pod}});
    let peer = json!([{"podSelector": selector}, {"podSelector": {}}]);
    let resources = [
        ("v1", "Pod", pod.clone()),
        ("v1", "Service", json!({})),
        ("v1", "ReplicationController", json!({})),
        ("apps/v1", "Deployment", workload.clone()),
        ("apps/v1", "DaemonSet", workload.clone()),
        ("apps/v1", "ReplicaSet", json!({})),
        ("apps/v1", "StatefulSet", json!({"template": {"spec": pod}, "volumeClaimTemplates": [{}]})),
        ("batch/v1", "Job", workload),
        ("batch/v1", "CronJob", json!({"jobTemplate": {"spec": {"selector": selector}}})),
        ("policy/v1", "PodDisruptionBudget", json!({"selector": selector})),
        (
            "networking.k8s.io/v1",
            "NetworkPolicy",
            json!({"podSelector": selector, "ingress": [{"from": peer}], "egress": [{"to": peer}]}),
        ),
    ];
    let resources = stream(&resources.map(|(api_version, kind, spec)| {
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec})
    }));
    let scratch = package(
        "{image: 'set-labels:v0.1.5', configMap: {team: shop}}, {image: 'set-annotations:v0.1.4', configMap: {owner: ann}}, \
         {image: 'set-image:v0.1.1', configMap: {name: web, newName: shop/web}}",
        &resources,
    );
    scratch.run("kweave render").success();
    let kustomization = json!({"commonLabels": {"team": "shop"}, "commonAnnotations": {"owner": "ann"},
        "images": [{"name": "web", "newName": "shop/web"}]});
    assert_eq!(Some(data(&scratch.read("app.yaml"))), built_by_kustomize(&resources, kustomization));
}
