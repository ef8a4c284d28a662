//! A fleet follows its inputs, and loses nothing that a person wrote.

use serde_json::json;

use super::builder::*;

const MERGE_SETTINGS: &str = "merge: [{apiVersion: v1, kind: ConfigMap, name: settings}]";

#[test]
fn a_deployment_is_its_template_with_comments_and_a_deployment_resource() {
    let text = "# Why.\napiVersion: v1\nkind: ConfigMap\nmetadata:\n    name: settings\n\ndata: {log: 'info'} # or warn\n";
    let fleet = Fleet::of(text);
    fleet.write("templates/app/deep/er.yml", pod("web", "nginx")).write("templates/app/README.md", "Hello");
    fleet.settle("kweave eval place");
    assert_eq!(fleet.deployments(), ["a/p-app", "b/p-app"]);
    assert_eq!(fleet.read("deployments/a/p-app/app.yaml"), text);
    assert!(fleet.has("deployments/a/p-app/deep/er.yml") && !fleet.has("deployments/a/p-app/README.md"));
    let state = fleet.get("deployments/a/p-app", "Deployment/deployment");
    assert_eq!(state["spec"], json!({"templateId": "app", "siteId": "a", "parentDeploymentId": "main"}));
    assert_eq!(state["metadata"]["annotations"]["nephio.org/prepared"], "false");
    assert_eq!(state["metadata"]["annotations"]["nephio.org/approved"], "false");
    assert!(fleet.has("topologies/main/nephio-deployment.yaml") && fleet.names("clusters").is_empty());
}

#[test]
fn the_templates_deployment_resource_is_overridden_in_its_file() {
    let annotations = format!("{MANUAL}, nephio.org/approved: 'true', nephio.org/prepared: 'true'");
    let own = resource(
        "deployment.nephio.org/v1alpha1",
        "Deployment",
        "mine",
        &annotations,
        "spec: {siteId: x, note: kept}",
    );
    let fleet = Fleet::of(&(own + &config_map("settings", "nephio.org/approved: 'true'", "")));
    fleet.render();
    assert!(!fleet.has("deployments/a/p-app/nephio-deployment.yaml"));
    let spec = &fleet.get("deployments/a/p-app", "Deployment/deployment")["spec"];
    assert_eq!((&spec["siteId"], &spec["note"]), (&json!("a"), &json!("kept")));
    assert_eq!(fleet.get("deployments/a", "ConfigMap/settings")["metadata"], json!({"name": "settings"}));
    fleet.expect("a/p-app", "AwaitingApproval", "kweave approve a/p-app");
}

#[test]
fn sites_come_change_and_go() {
    let fleet = Fleet::simple("");
    fleet.renders_quietly();
    fleet.site("eu/c", "tier: edge").render();
    assert_eq!(fleet.deployments(), ["a/p-app", "b/p-app", "eu/c/p-app"]);
    assert_eq!(fleet.applied("eu/c"), json!({"log": "info"}));
    fleet.site("a", "tier: core").render();
    assert_eq!(fleet.deployments(), ["b/p-app", "eu/c/p-app"]);
    fleet.remove("sites/b").render();
    assert_eq!(fleet.deployments(), ["eu/c/p-app"]);
    assert_eq!(fleet.names("clusters"), ["ConfigMap/settings"]);
}

#[test]
fn edits_of_a_template_and_of_a_merge_source_reach_the_clusters() {
    let fleet = Fleet::of(&(config_map("settings", "", "log: info") + &pod("web", "nginx")));
    fleet
        .topology(&(on_edge("app", MERGE_SETTINGS) + &config_map("settings", OVERRIDE, "size: small")))
        .render();
    assert_eq!(fleet.applied("a"), json!({"log": "info", "size": "small"}));
    fleet.template("app", &config_map("settings", "", "log: warn")).render();
    assert_eq!(fleet.applied("a"), json!({"log": "warn", "size": "small"}));
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/settings"]);
    fleet.edit("topologies/main/topology.yaml", "small", "large");
    fleet.render();
    assert_eq!(fleet.applied("b"), json!({"log": "warn", "size": "large"}));
}

#[test]
fn reformatting_the_inputs_touches_nothing() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.edit("templates/app/app.yaml", "data: {log: info}", "# New.\ndata:\n  \"log\": 'info'");
    fleet.site("a", "region: 'eu', tier: \"edge\"");
    fleet.unchanged_by("kweave render").success();
}

#[test]
fn a_site_named_twice_gets_both_entries_merges_in_order() {
    let fleet = Fleet::simple("");
    let renamed = |name, data| config_map(name, &format!("{OVERRIDE}, nephio.org/rename: settings"), data);
    let entries = "templates: [{template: app, sites: [edge, one], merge: [{kind: ConfigMap, name: all}]}, \
                   {template: app, sites: [one], merge: [{kind: ConfigMap, name: canary}]}]";
    let topology = stated("Template", "app", "templateId: app")
        + &stated("Sites", "edge", "select: {expression: Site.tier}")
        + &stated("Site", "one", "siteId: a")
        + &stated("Placement", "p", entries);
    fleet
        .topology(&(topology + &renamed("all", "tag: old, size: small") + &renamed("canary", "tag: new")))
        .render();
    assert_eq!(fleet.applied("a"), json!({"log": "info", "tag": "new", "size": "small"}));
    assert_eq!(fleet.applied("b")["tag"], "old");
}

#[test]
fn a_mistyped_selector_is_refused_until_the_call_allows_it() {
    let fleet = Fleet::simple("");
    fleet.settings("maxPrune: 1").render();
    fleet.edit("topologies/main/topology.yaml", "Site.tier: edge", "Site.tier: egde");
    fleet.refuses(&["no site matches", "a/p-app, b/p-app", "--max-prune 2"]);
    fleet.unchanged_by("kweave eval place maxPrune=1").failure(&["maxPrune is 1"]);
    fleet.settle("kweave eval place maxPrune=2");
    assert_eq!((fleet.deployments().len(), fleet.names("clusters").len()), (0, 2));
    fleet.render();
    assert!(fleet.names("clusters").is_empty());
}

#[test]
fn a_hand_edit_stays_until_the_deployment_is_deleted() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.edit("deployments/a/p-app/app.yaml", "info", "debug");
    fleet.renders_quietly();
    fleet.template("app", &config_map("settings", "", "log: warn"));
    fleet.warns(&["deployments/a/p-app was edited by hand", "kweave reset a/p-app", "--keep", "detach"]);
    assert_eq!((fleet.applied("a"), fleet.applied("b")), (json!({"log": "debug"}), json!({"log": "warn"})));
    fleet.remove("deployments/a/p-app").renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "warn");
}

#[test]
fn a_detached_deployment_is_neither_regenerated_nor_removed() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.detach("a/p-app").template("app", &config_map("settings", "", "log: warn")).renders_quietly();
    fleet.remove("topologies").renders_quietly();
    assert_eq!(fleet.deployments(), ["a/p-app"]);
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn a_hand_written_deployment_is_scheduled_and_never_replaced() {
    let fleet = Fleet::simple("");
    fleet.write("deployments/a/p-app/mine.yaml", config_map("settings", "", "log: mine"));
    fleet.warns(&["deployments/a/p-app was written by hand"]);
    assert_eq!(fleet.get("deployments/a", "Deployment/deployment")["spec"], json!({"siteId": "a"}));
    fleet.remove("topologies").renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "mine");
}

#[test]
fn a_hand_written_deployment_in_the_wrong_directory_is_pointed_out() {
    let fleet = Fleet::new("");
    fleet.site("paris", "").site("rome", "").write("deployments/pariss/x/app.yaml", pod("web", "nginx"));
    fleet.warns(&["there is no site \"pariss\" (did you mean \"paris\"?)"]);
    fleet.run("mv deployments/pariss deployments/rome").success();
    fleet.refuses(&["spec.siteId", "move it to deployments/pariss/x/, or remove this field"]);
}

#[test]
fn a_deployments_metadata_is_its_templates_and_then_its_own() {
    let fleet = Fleet::of(&metadata("App", "type: web, size: small"));
    let own = resource(
        "metadata.nephio.org/v1alpha1",
        "App",
        "metadata",
        "nephio.org/metadata: Postpone",
        "spec: {size: large}",
    );
    fleet.topology(&(on_edge("app", "merge: [{kind: App, name: metadata}]") + &own)).render();
    let packages = &fleet.data()["metadata-index.yaml"][0]["packages"];
    assert_eq!(packages["deployments/a/p-app"], json!({"App.size": "large", "App.type": "web"}));
    assert!(packages["topologies/main"]["App.size"].is_null());
}

#[test]
fn images_and_labels_leave_generated_packages_alone() {
    let fleet = Fleet::of(&pod("web", "nginx:1"));
    fleet.render();
    let generated = || (fleet.resources("deployments"), fleet.resources("clusters"));
    let before = generated();
    fleet.run("kweave eval images nginx=nginx:2 && kweave eval labels team=shop").success();
    assert_eq!(generated(), before);
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/a", "Pod/web")["spec"]["containers"][0]["image"], "nginx:2");
}

#[test]
fn a_placement_waits_for_an_unprepared_source_and_its_children_stay() {
    let fleet = Fleet::simple("");
    fleet.render();
    let source = config_map("settings", "nephio.org/prepared: 'false'", "log: warn");
    fleet.topology(&(on_edge("app", MERGE_SETTINGS) + &source)).site("c", "tier: edge").remove("sites/b");
    fleet.warns(&["waits until the merge source ConfigMap settings is prepared"]);
    assert_eq!(fleet.deployments(), ["a/p-app", "b/p-app"]);
    fleet.edit("topologies/main/topology.yaml", "'false'", "'true'");
    fleet.render();
    assert_eq!(fleet.deployments(), ["a/p-app", "c/p-app"]);
    assert_eq!(fleet.applied("a")["log"], "warn");
}
