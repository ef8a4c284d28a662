//! `overrides/`, and the commands that show and write them.

mod editing;
mod keeping;
mod sops;

use serde_json::{Value, json};

use super::builder::*;
use crate::support::{data, has_tools};

const TEMPLATE: &str = "templates/app/app.yaml";
const FILE: &str = "overrides/a/p-app/fix.yaml";
const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: key\nstringData:\n  password: hunter2\n";
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: nginx:1.27
        env:
        - name: LOG
          value: info
      - name: proxy
        image: envoy:1.30
";

/// [`WEB`] and the ConfigMap `settings`, which preparation puts into the namespace `shop`.
fn shop() -> Fleet {
    let fleet = Fleet::of(&(WEB.to_owned() + &config_map("settings", "", "log: info, size: small")));
    fleet.write("templates/app/namespace.yaml", namespace_preparer("", "namespace: shop"));
    fleet.render();
    fleet
}

fn replicas(name: &str, count: &str) -> String {
    resource("apps/v1", "Deployment", name, OVERRIDE, &format!("spec: {{replicas: {count}}}"))
}

/// The replicas and the first image of [`WEB`] on a site's cluster.
fn running(fleet: &Fleet, site: &str) -> Value {
    let spec = &fleet.get(&format!("clusters/{site}"), "Deployment/web")["spec"];
    json!([spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]])
}

#[test]
fn a_patch_reaches_one_site_and_outlives_an_upgrade() {
    let fleet = shop();
    let deployments = fleet.resources("deployments");
    fleet.write(FILE, replicas("web", "7"));
    fleet.renders_quietly();
    assert_eq!(fleet.resources("deployments"), deployments);
    fleet.template("next", &fleet.read(TEMPLATE).replace("1.27", "1.28"));
    fleet.edit("topologies/main/topology.yaml", "templateId: app", "templateId: next").renders_quietly();
    assert_eq!(
        [running(&fleet, "a"), running(&fleet, "b")],
        [json!([7, "nginx:1.28"]), json!([1, "nginx:1.28"])]
    );
    assert!(!fleet.read("clusters/a/p-app/app.yaml").contains("nephio.org/merge"));
    fleet.remove("overrides").renders_quietly();
    assert_eq!(running(&fleet, "a")[0], 1);
}

#[test]
fn a_whole_object_replaces_or_is_added_and_a_deletion_takes_one_away() {
    let fleet = shop();
    let in_shop = |text: String| text.replace("metadata:\n", "metadata:\n  namespace: shop\n");
    let deletion = resource("apps/v1", "Deployment", "web", "", "$patch: delete");
    fleet
        .write(FILE, in_shop(config_map("settings", "", "log: mine") + &pod("debug", "busybox") + &deletion));
    fleet.renders_quietly();
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/settings", "Pod/debug"]);
    assert_eq!(fleet.applied("a"), json!({"log": "mine"}));
    assert_eq!(fleet.names("clusters/b"), ["ConfigMap/settings", "Deployment/web"]);
}

#[test]
fn a_whole_object_that_names_no_namespace_takes_that_of_the_one_it_replaces() {
    let fleet = shop();
    fleet.write(FILE, config_map("settings", "", "log: mine"));
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["namespace"], "shop");
}

#[test]
fn it_reaches_the_objects_of_a_chart() {
    let fleet = Fleet::of(&chart("", "chart: 'oci://example.com/db', version: 1.0.0"));
    fleet.write(
        FILE,
        resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", OVERRIDE, "spec: {suspend: true}"),
    );
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/a", "HelmRelease/db")["spec"]["suspend"], true);
    fleet.write(FILE, chart(OVERRIDE, "version: 2.0.0"));
    fleet.refuses(&[FILE, "as the cluster sees them"]);

    if has_tools(&["helm"]) {
        fleet.settings("helm: template").template("app", &chart("", "chart: charts/db"));
        fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
        fleet.write("charts/db/templates/web.yaml", WEB).write(FILE, replicas("web", "7"));
        fleet.renders_quietly();
        assert_eq!([&running(&fleet, "a")[0], &running(&fleet, "b")[0]], [7, 1]);
    }
}

#[test]
fn an_annotation_that_would_have_no_effect_is_refused() {
    let fleet = shop();
    for (annotation, cause) in [(EXPAND, "not expanded"), (MANUAL, "into the template")] {
        fleet.write(FILE, config_map("extra", annotation, "site: '{{ site.id }}'"));
        fleet.refuses(&[FILE, cause]);
    }
}

#[test]
fn a_patch_without_a_target_fails_its_deployment_and_names_the_nearest_object() {
    let fleet = shop();
    for patch in [replicas("wbe", "7"), resource("apps/v1", "Deployment", "wbe", "", "$patch: delete")] {
        fleet.write(FILE, patch);
        fleet.refuses(&[FILE, "no target", "the nearest is Deployment.apps shop/web"]);
    }
    fleet.edit(TEMPLATE, "1.27", "1.28").run("kweave render --keep-going").failure(&[FILE]);
    fleet.expect("a/p-app", "Failed", "no target");
    assert_eq!([&running(&fleet, "a")[1], &running(&fleet, "b")[1]], ["nginx:1.27", "nginx:1.28"]);
    fleet.write(FILE, replicas("web", "7"));
    fleet.renders_quietly();
    assert_eq!(running(&fleet, "a"), json!([7, "nginx:1.28"]));
}

#[test]
fn so_does_a_placements_override_unless_it_is_a_whole_object() {
    let fleet = shop();
    let placed = on_edge("app", "merge: [{kind: Deployment, name: wbe}]");
    fleet.topology(&(placed.clone() + &replicas("wbe", "7")));
    fleet.refuses(&["topologies/main/topology.yaml", "no target", "the nearest is Deployment.apps web"]);
    let whole = WEB.replacen("  name: web\n", &format!("  name: wbe\n  annotations: {{{OVERRIDE}}}\n"), 1);
    fleet.topology(&format!("{placed}---\n{whole}")).render();
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/settings", "Deployment/wbe", "Deployment/web"]);
}

#[test]
fn one_for_no_deployment_is_a_warning() {
    for file in [
        "overrides/a/p-ap/fix.yaml",
        "overrides/c/p-app/fix.yaml",
        "overrides/a/fix.yaml",
        "overrides/fix.yaml",
    ] {
        let fleet = shop();
        fleet.write(file, replicas("web", "7"));
        fleet.warns(&["warning", file]);
        assert_eq!(running(&fleet, "a")[0], 1);
    }
}

#[test]
fn validation_sees_the_overridden_objects() {
    let fleet = shop();
    fleet.settings("validate: true").write(FILE, replicas("web", "many"));
    fleet.render();
    fleet.expect("a/p-app", "AwaitingPreparation", "replicas");
    assert_eq!(running(&fleet, "a")[0], 1);

    fleet.write(FILE, replicas("web", "7"));
    fleet.edit(TEMPLATE, "replicas: 1", "replicas: some").render();
    fleet.expect("b/p-app", "AwaitingPreparation", "replicas");
    assert_eq!(running(&fleet, "a")[0], 7);
}

#[test]
fn review_why_and_status_tell_of_it() {
    let fleet = shop();
    fleet.write(FILE, replicas("web", "7"));
    fleet.render();
    let said = |command: &str| fleet.unchanged_by(&format!("kweave {command}")).success();
    assert!(said("why a").contains(FILE) && !said("why b").contains("overrides/"));
    let rows = &data(&said("status -o json"))[0];
    assert_eq!([&rows[0]["overrides"], &rows[1]["overrides"]], [&json!([FILE]), &json!([])]);
    fleet.edit(TEMPLATE, "1.27", "1.28");
    assert!(!said("review").contains("spec.replicas"));
    fleet.edit(TEMPLATE, "replicas: 1", "replicas: 2");
    assert!(said("review").contains("spec.replicas"), "{}", said("review"));
}

#[test]
fn show_prints_what_a_site_would_get_or_has() {
    let fleet = shop();
    fleet.write("deployments/a/mine/secret.yaml", SECRET);
    fleet
        .settings("autoApprove: false")
        .run("kweave render && kweave approve '*' && kweave render")
        .success();
    fleet.write(FILE, replicas("web", "7"));
    let show = |arguments: &str| fleet.unchanged_by(&format!("kweave show {arguments}")).success();
    assert!(show("a").contains("replicas: 7") && show("b").contains("replicas: 1"));
    assert_eq!(data(&show("a --shipped --show-secrets")), fleet.resources("clusters/a"));
    assert_eq!([data(&show("a")).len(), data(&show("a/p-app")).len()], [3, 2]);
    assert!(!show("a/mine").contains("hunter2") && !show("a --shipped").contains("hunter2"));
    fleet.unchanged_by("kweave show a/p-ap").failure(&["a/p-app"]);
}
