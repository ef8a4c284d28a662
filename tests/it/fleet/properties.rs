//! Seeded random histories of a fleet.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::builder::*;
use crate::support::data;

const SITES: [&str; 4] = ["a", "b", "eu/c", "eu/d"];
const SEEDS: std::ops::Range<u64> = 0..6;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Rewrites or removes one input. `input` says which.
fn change_input(fleet: &Fleet, input: usize, random: &mut Rng) {
    let (number, site) = (random.u8(..3), pick(random, &SITES));
    match input {
        0 => {
            let extra = if random.bool() { pod("web", "nginx") } else { String::new() };
            let data = format!("version: v{number}, region: \"{{{{ site.metadata['Site.region'] }}}}\"");
            let nested = if random.bool() { on_edge("leaf", "") } else { String::new() };
            fleet.template("app", &config_map("settings", EXPAND, &data));
            fleet.write("templates/app/more.yaml", extra + &nested + &metadata("App", ""));
        }
        1 => _ = fleet.template("leaf", &metadata("Leaf", &format!("version: {number}"))),
        2 => {
            let merge = pick(
                random,
                &["", "merge: [{kind: ConfigMap, name: settings}]", "merge: [{kind: Secret, name: peers}]"],
            );
            let patch = config_map("settings", OVERRIDE, &format!("size: s{number}"));
            let peers =
                resource("v1", "Secret", "peers", EXPAND, "stringData: {count: 'n{{ sites | length }}'}");
            let selector = pick(random, &["Site.tier: edge", "Site.region: 'r*'", "Site.region: r1"]);
            fleet.topology(&(on_edge("app", merge).replace("Site.tier: edge", selector) + &patch + &peers));
        }
        3 if fleet.has(&format!("sites/{site}")) => _ = fleet.remove(&format!("sites/{site}")),
        _ => {
            _ = fleet
                .site(site, &format!("tier: {}, region: r{number}", pick(random, &["edge", "edge", "core"])))
        }
    }
}

/// The resources of the files in `areas`, each with its place, as an orchestrator passes them.
fn items(fleet: &Fleet, areas: &[&str]) -> Vec<Value> {
    let files = fleet.data().into_iter().filter(|(path, _)| areas.iter().any(|area| path.starts_with(area)));
    let with_places = |(path, resources): (String, Vec<Value>)| {
        resources.into_iter().enumerate().map(move |(index, mut item)| {
            item["metadata"]["annotations"]["internal.config.kubernetes.io/path"] = path.clone().into();
            item["metadata"]["annotations"]["internal.config.kubernetes.io/index"] = index.to_string().into();
            item
        })
    };
    files.flat_map(with_places).collect()
}

/// What is generated among `items`, by file, kind and name.
fn generated(items: &[Value]) -> BTreeMap<String, Value> {
    let entry = |item: &Value| {
        let mut item = item.clone();
        let annotations = item["metadata"]["annotations"].as_object_mut().unwrap();
        let path = annotations["internal.config.kubernetes.io/path"].as_str().unwrap().to_owned();
        // An input that changes nothing in a deployment leaves its records of earlier inputs alone.
        let records = ["fn.kweave.dev/inputs-digest", "fn.kweave.dev/prepared-from"];
        annotations.retain(|key, _| !key.contains("config.k") && !records.contains(&key.as_str()));
        (format!("{path} {} {}", item["kind"], item["metadata"]["name"]), item)
    };
    items
        .iter()
        .map(entry)
        .filter(|(key, _)| key.starts_with("deployments/") || key.starts_with("clusters/"))
        .collect()
}

#[test]
fn changes_step_by_step_equal_a_fresh_placement_in_any_order() {
    let mut compared = 0;
    for seed in SEEDS {
        // `inputs` gets the same changes, and is never rendered.
        let [fleet, inputs] = [(); 2].map(|()| Fleet::new("maxPrune: 100"));
        let mut random = Rng::with_seed(seed);
        for step in 0..24 {
            let input = if step < 3 { step } else { random.usize(..8) };
            change_input(&inputs, input, &mut random.clone());
            change_input(&fleet, input, &mut random);
            if step < 3 {
                continue;
            }
            fleet.run("kweave render").success();
            if step % 4 == 3 {
                let mut shuffled = items(&inputs, &[""]);
                random.shuffle(&mut shuffled);
                let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": shuffled});
                let fresh = inputs.pipe("kweave-prepare | kweave-schedule", list.to_string()).success();
                let fresh = generated(data(&fresh)[0]["items"].as_array().unwrap());
                let lived = generated(&items(&fleet, &["deployments", "clusters"]));
                assert_eq!(
                    Vec::from_iter(lived.keys()),
                    Vec::from_iter(fresh.keys()),
                    "seed {seed}, step {step}"
                );
                lived
                    .iter()
                    .for_each(|(key, item)| assert_eq!(*item, fresh[key], "seed {seed}, step {step}"));
                compared += lived.len();
            }
        }
    }
    assert!(compared > 200, "only {compared} resources were compared");
}

/// The data of the ConfigMaps below a directory, by name.
fn config_data(fleet: &Fleet, directory: &str) -> BTreeMap<String, Value> {
    let maps = fleet.resources(directory).into_iter().filter(|resource| resource["kind"] == "ConfigMap");
    maps.map(|map| (map["metadata"]["name"].to_string(), map["data"].clone())).collect()
}

#[test]
fn a_cluster_only_ever_changes_to_what_a_person_approved() {
    let (mut updates, mut removals) = (0, 0);
    for seed in SEEDS {
        let (mut random, policy) = (Rng::with_seed(seed), if seed % 2 == 0 { MANUAL } else { "" });
        let fleet = Fleet::simple(policy);
        fleet.settings(&format!("autoApprove: {}", policy == MANUAL)).remove("sites/b");
        let (file, state) = ("deployments/a/p-app/app.yaml", "deployments/a/p-app/nephio-deployment.yaml");
        // An approval that never reached the cluster holds again if its data come back.
        let (mut unused, mut applied) = (Vec::new(), BTreeMap::new());
        for step in 0..80 {
            let (number, exists) = (random.u8(..3), fleet.has(state));
            let mut command = pick(
                &mut random,
                &["render", "render", "render", "eval place", "eval prepare", "eval schedule", ""],
            );
            match random.u8(..10) {
                0 | 1 => {
                    let extra = if random.bool() { config_map("extra", "", "") } else { String::new() };
                    fleet.template(
                        "app",
                        &(config_map("settings", policy, &format!("log: v{number}")) + &extra),
                    );
                }
                2 if exists => {
                    _ = fleet.write(file, fleet.read(file).replace("log: ", &format!("edit{step}: x, log: ")))
                }
                3 | 4 => {
                    _ = fleet.site(
                        "a",
                        &format!("tier: {}, note: n{number}", pick(&mut random, &["edge", "edge", "core"])),
                    )
                }
                // An edited deployment is not removed until its edits are given up.
                5 if exists => _ = fleet.run("kweave reset a/p-app && kweave render").success(),
                6..9 if exists && fleet.read(state).contains(CLAIM[0]) => {
                    let is_removal = fleet.annotations("a/p-app")["fn.kweave.dev/removed"] == "true";
                    unused.push(if is_removal {
                        BTreeMap::new()
                    } else {
                        config_data(&fleet, "deployments")
                    });
                    fleet.claim("a/p-app");
                    // An approval is bound to the data by the first run that sees it.
                    command = "render";
                }
                _ => {}
            }
            if !command.is_empty() {
                fleet.run(&format!("kweave {command}")).success();
            }
            let now = config_data(&fleet, "clusters");
            if now != applied {
                assert!(std::mem::take(&mut unused).contains(&now), "seed {seed}, step {step}: {now:?}");
                *(if now.is_empty() { &mut removals } else { &mut updates }) += 1;
                applied = now;
            }
        }
    }
    assert!(updates > 10 && removals > 2, "only {updates} updates and {removals} removals happened");
}
