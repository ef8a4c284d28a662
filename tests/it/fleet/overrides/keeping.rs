//! `kweave reset --keep`.

use super::*;

const DEPLOYED: &str = "deployments/a/p-app/app.yaml";

#[test]
fn a_hand_edit_becomes_an_override_and_the_templates_changes_arrive() {
    // Whether a render has seen the edit before the template changes, and the change afterwards.
    for [between, after] in [["true"; 2], ["kweave render"; 2], ["true", "kweave render"]] {
        let fleet = shop();
        fleet.edit(DEPLOYED, "replicas: 1", "replicas: 7").run(between).success();
        fleet.edit(TEMPLATE, "1.27", "1.28").run(after).success();
        fleet.run("kweave reset --keep '*'").success();
        fleet.renders_quietly();
        fleet.passes_checks();
        assert_eq!(running(&fleet, "a"), json!([7, "nginx:1.28"]), "{between}, {after}");
        assert_eq!(fleet.get("overrides", "Deployment/web")["spec"], json!({"replicas": 7}));
    }
}

#[test]
fn added_and_removed_objects_are_kept_and_the_cluster_needs_no_new_approval() {
    let fleet = shop();
    fleet.write(DEPLOYED, fleet.read(DEPLOYED).split("---").next().unwrap().replace("1.27", "1.26"));
    fleet.write("deployments/a/p-app/debug.yaml", pod("debug", "busybox"));
    fleet
        .settings("autoApprove: false")
        .run("kweave render && kweave approve '*' && kweave render")
        .success();
    let before = ["Deployment/web", "Pod/debug"].map(|name| fleet.get("clusters/a", name));
    fleet.run("kweave reset --keep a/p-app").success();
    fleet.renders_quietly();
    fleet.passes_checks();
    assert_eq!(fleet.resources("clusters/a"), before);
}

#[test]
fn edits_of_a_field_that_the_template_has_changed_too_are_kept_or_refused_and_never_guessed() {
    for is_seen in [true, false] {
        let fleet = shop();
        fleet.edit(DEPLOYED, "1.27", "1.27-fix");
        if is_seen {
            fleet.render();
        }
        fleet.edit(TEMPLATE, "1.27", "1.28").edit(TEMPLATE, "replicas: 1", "replicas: 2").render();
        if is_seen {
            fleet.run("kweave reset --keep a/p-app && kweave render").success();
            assert_eq!(running(&fleet, "a"), json!([2, "nginx:1.27-fix"]));
        } else {
            fleet
                .unchanged_by("kweave reset --keep a/p-app")
                .failure(&["cannot be told", "kweave edit a/p-app"]);
        }
    }
}

#[test]
fn a_second_hand_edit_is_kept_with_the_first() {
    let fleet = shop();
    fleet.edit(DEPLOYED, "replicas: 1", "replicas: 7").render();
    fleet.edit(TEMPLATE, "1.27", "1.28").render();
    fleet.edit(DEPLOYED, "log: info", "log: mine").render();
    fleet.run("kweave reset --keep a/p-app && kweave render").success();
    assert_eq!(
        (running(&fleet, "a"), &fleet.applied("a")["log"]),
        (json!([7, "nginx:1.28"]), &json!("mine"))
    );
}

#[test]
fn a_hand_edit_joins_the_overrides_that_are_there() {
    let fleet = shop();
    fleet.write(FILE, replicas("web", "7") + &pod("debug", "busybox"));
    fleet.edit(DEPLOYED, "1.27", "1.26").render();
    let before = fleet.resources("clusters");
    fleet.run("kweave reset --keep a/p-app && kweave render").success();
    assert_eq!(fleet.resources("clusters"), before);
}

#[test]
fn an_edit_that_no_override_can_hold_is_refused() {
    let fleet = shop();
    fleet.edit("deployments/a/p-app/namespace.yaml", "namespace: shop", "namespace: mine");
    fleet.unchanged_by("kweave reset --keep a/p-app").failure(&["namespace.yaml", "reaches no cluster"]);
}

#[test]
fn an_edited_deployment_is_neither_diverged_by_an_idle_input_nor_removed() {
    let fleet = shop();
    fleet.edit(DEPLOYED, "replicas: 1", "replicas: 7").render();
    let deployments = fleet.resources("deployments");
    fleet.site("a", "tier: edge, owner: new").site("b", "tier: edge, owner: new").renders_quietly();
    assert_eq!(fleet.resources("deployments"), deployments);
    fleet.passes_checks();

    fleet.site("a", "tier: core").warns(&["kweave reset a/p-app"]);
    fleet.expect("a/p-app", "Diverged", "nothing places it");
    assert_eq!(running(&fleet, "a")[0], 7);
    fleet.unchanged_by("kweave reset --keep a/p-app").failure(&["a/p-app"]);
    fleet.run("kweave reset a/p-app && kweave render").success();
    assert!(fleet.names("clusters/a").is_empty());
}

#[test]
fn many_edits_are_told_from_many_changes_that_no_render_has_seen() {
    let maps = (0..30).map(|number| config_map(&format!("map-{number}"), "", "log: info, size: small"));
    let fleet = Fleet::of(&maps.collect::<String>());
    fleet.render();
    fleet.edit(DEPLOYED, "info", "mine").edit(TEMPLATE, "small", "large");
    fleet.run("kweave reset --keep a/p-app && kweave render").success();
    let shipped = fleet.resources("clusters/a");
    assert!(
        shipped.len() == 30
            && shipped.iter().all(|map| map["data"] == json!({"log": "mine", "size": "large"}))
    );
}
