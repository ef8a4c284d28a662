//! `rollout` in a Template, and `kweave rollout`.

use serde_json::json;

use super::*;
use crate::support::has_tools;

const TOPOLOGY: &str = "topologies/main/topology.yaml";

/// `app` is on `a` and `b`, and `next` is ready to follow it.
fn upgrading(spec: &str) -> Fleet {
    let fleet = Fleet::simple("");
    fleet.settings(spec).template("next", &config_map("settings", "", "log: debug"));
    fleet.edit(TOPOLOGY, "spec: {templateId: app}", "spec:\n  templateId: app # what most sites run");
    fleet.ship();
    fleet
}

fn logs(fleet: &Fleet) -> [Value; 2] {
    ["a", "b"].map(|site| fleet.applied(site)["log"].take())
}

/// For each version: its template, and its sites in all, scheduled, waiting, frozen and running.
fn progress(fleet: &Fleet) -> Value {
    let row = |row: &Value| {
        ["template", "sites", "scheduled", "waiting", "frozen", "running"].map(|key| row[key].clone())
    };
    json!(fleet.json("rollout main/app").as_array().unwrap().iter().map(row).collect::<Vec<_>>())
}

#[test]
fn a_wave_changes_its_sites_and_leaves_the_others_as_they_are() {
    let fleet = upgrading("autoApprove: false");
    let untouched = fleet.below("deployments/b");
    fleet.settle("kweave rollout main/app --to next --select region=eu");
    assert!(fleet.read(TOPOLOGY).contains(
        "  templateId: app # what most sites run\n  rollout:\n  - templateId: next\n    select:\n      expression: Site.region=eu\n"
    ));
    assert_eq!(progress(&fleet), json!([["app", 1, 1, 0, 0, 2], ["next", 1, 0, 1, 0, 0]]));
    fleet.renders_quietly();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    fleet.run("kweave approve a/p-app").success();
    assert_eq!(progress(&fleet)[1], json!(["next", 1, 0, 1, 0, 0]), "approved, and not yet rendered");
    fleet.render();
    assert_eq!(logs(&fleet), ["debug", "info"]);
    assert_eq!(progress(&fleet), json!([["app", 1, 1, 0, 0, 1], ["next", 1, 1, 0, 0, 1]]));
    assert_eq!(fleet.below("deployments/b"), untouched);

    let canary = fleet.below("deployments/a");
    fleet.settle("kweave rollout main/app --finish");
    assert!(fleet.read(TOPOLOGY).contains("spec:\n  templateId: next # what most sites run\n---"));
    assert_eq!(progress(&fleet), json!([["next", 2, 1, 1, 0, 1], ["app", 0, 0, 0, 0, 1]]));
    assert_eq!(fleet.json("rollout").as_array().unwrap().len(), 2);
    fleet.ship();
    assert_eq!(logs(&fleet), ["debug", "debug"]);
    assert_eq!(fleet.below("deployments/a"), canary);
    assert_eq!(fleet.json("rollout"), json!([]));
}

#[test]
fn an_abort_gives_back_the_file_and_the_approvals_as_they_were() {
    let fleet = upgrading("autoApprove: false");
    let topology = fleet.read(TOPOLOGY);
    fleet.run("kweave rollout main/app --to next --select tier=edge && kweave render").success();
    fleet.settle("kweave rollout topologies/main/app --abort");
    assert_eq!(fleet.read(TOPOLOGY), topology);
    fleet.render();
    fleet.run("kweave status --check").success();
}

#[test]
fn the_last_wave_that_matches_wins() {
    let fleet = upgrading("");
    fleet.run("kweave rollout main/app --to next --select tier=edge").success();
    fleet.run("kweave rollout main/app --to app --select region=us && kweave render").success();
    assert_eq!(logs(&fleet), ["debug", "info"]);
    // The same wave again undoes the one between.
    fleet.settle("kweave rollout main/app --to next --select tier=edge");
    fleet.render();
    assert_eq!(logs(&fleet), ["debug", "debug"]);
}

#[test]
fn finishing_replaces_a_templates_selector() {
    let fleet = upgrading("");
    fleet.write("templates/app/about.yaml", metadata("App", "line: stable"));
    fleet.edit(TOPOLOGY, "templateId: app", "select: {expression: App.line=stable}");
    fleet
        .run("kweave rollout main/app --to next --select region=eu && kweave rollout main/app --finish")
        .success();
    fleet.render();
    assert_eq!(logs(&fleet), ["debug", "debug"]);
}

#[test]
fn a_mistake_names_what_is_nearest_and_writes_nothing() {
    let fleet = upgrading("");
    fleet.site("c", "tier: core, region: asia");
    fleet.refuses_command("rollout main/ap", &["did you mean \"main/app\""]);
    fleet.refuses_command("rollout main --finish", &["did you mean \"main/app\""]);
    fleet.refuses_command("rollout main/app --to nxet --select region=eu", &["did you mean \"next\""]);
    fleet
        .refuses_command("rollout main/app --to next --select region=ue", &["the nearest is Site.region=eu"]);
    fleet.refuses_command("rollout main/app --to next --select regoin=eu", &["did you mean Site.region"]);
    fleet
        .refuses_command("rollout main/app --to next --select region=asia", &["no site of the Template app"]);

    fleet.edit(TOPOLOGY, "most sites run", "\n  rollout: [{templateId: nxet, select: {expression: x}}]");
    fleet.refuses(&[TOPOLOGY, "spec.rollout[0].templateId", "did you mean \"next\""]);
    fleet.edit(TOPOLOGY, "nxet", "next").warns(&["spec.rollout[0].select", "no site matches x"]);
    fleet.edit(TOPOLOGY, ", select: {expression: x}", "").refuses(&["spec.rollout[0]", "select"]);
    // An abort needs no template to exist.
    fleet.edit(TOPOLOGY, "templateId: next", "templateId: gone, select: {}");
    fleet.run("kweave rollout main/app --abort").success();
    fleet.renders_quietly();
}

#[test]
fn kpt_follows_waves_and_freezes_alike() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: fleet}\npipeline:\n  mutators:\n  \
                   - exec: kweave-prepare\n  - exec: kweave-schedule\n";
    let [ours, theirs] = ["kweave render", "kpt fn render --allow-exec"].map(|render| {
        let fleet = upgrading("validate: true");
        fleet.write("Kptfile", kptfile);
        fleet.run("kweave rollout main/app --to next --select tier=edge && kweave site freeze b").success();
        fleet.run(render).success();
        assert_eq!(logs(&fleet), ["debug", "info"]);
        assert_eq!(progress(&fleet), json!([["app", 0, 0, 0, 0, 1], ["next", 2, 1, 0, 1, 1]]));
        fleet.data()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn finishing_after_a_wave_that_takes_a_site_back_needs_to_be_told_the_version() {
    for (meant, log) in [("web:v2", "debug"), ("web:v1", "info")] {
        let fleet = Fleet::simple("");
        for (version, log) in [("v1", "info"), ("v2", "debug"), ("v3", "trace")] {
            fleet.template(&format!("web/{version}"), &config_map("settings", "", &format!("log: {log}")));
        }
        fleet.edit(TOPOLOGY, "templateId: app", "templateId: 'web:v1'");
        fleet.run("kweave rollout main/app --to web:v2 --select tier=edge && kweave render").success();
        fleet.run("kweave rollout main/app --to web:v1 --select region=us && kweave render").success();
        assert!(fleet.run("kweave rollout main/app").success().contains("SHIPPED"));
        fleet.refuses_command("rollout main/app --finish", &["web:v1", "web:v2", "--to ID"]);
        fleet.refuses_command("rollout main/app --finish --to web:v3", &["no wave goes to web:v3"]);
        fleet.settle(&format!("kweave rollout main/app --finish --to {meant} && kweave render"));
        assert_eq!(logs(&fleet), [log, log]);
        assert!(!fleet.read(TOPOLOGY).contains("rollout"));
    }
}
