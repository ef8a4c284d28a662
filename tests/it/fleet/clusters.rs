//! What a cluster keeps, waits for and is spared.

use super::builder::*;
use crate::support::has_tools;

const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: key\nstringData:\n  password: hunter2\n";

/// `a/p-app` holds a Database, whose CRD the hand-written `a/operator` brings.
fn with_operator(annotations: &str) -> Fleet {
    let fleet = Fleet::of(&resource("example.com/v1", "Database", "db", "", ""));
    let spec = "spec: {group: example.com, names: {kind: Database}}";
    let crd = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "databases", annotations, spec);
    fleet.write("deployments/a/operator/crd.yaml", crd);
    fleet
}

#[test]
fn a_crd_stays_while_its_objects_do_and_the_directory_until_its_site_is_forgotten() {
    let fleet = with_operator("");
    fleet.render();
    fleet.remove("deployments/a/operator").warns(&["databases", "stays in clusters/", "a/p-app"]);
    assert_eq!(fleet.names("clusters/a"), ["CustomResourceDefinition/databases", "Database/db"]);
    fleet.remove("topologies").renders_quietly();
    assert!(fleet.names("clusters").is_empty() && fleet.has("clusters/a/.gitkeep"));
    fleet.remove("sites/a").render();
    assert!(fleet.has("clusters/a/.gitkeep"));
    fleet.unchanged_by("kweave site rm --forget b").failure(&["b cannot be forgotten yet"]);
    fleet.run("kweave site rm --forget a").success();
    fleet.renders_quietly();
    assert!(!fleet.has("clusters/a") && fleet.has("clusters/b/.gitkeep"));
}

#[test]
fn objects_wait_for_their_crd() {
    let fleet = with_operator(MANUAL);
    fleet.render();
    fleet.expect("a/p-app", "Held", "until a/operator is scheduled");
    fleet.expect("b/p-app", "Scheduled", "");
    fleet.claim("a/operator").renders_quietly();
    fleet.expect("a/p-app", "Scheduled", "");
    assert!(!fleet.has("clusters/a/.gitkeep"));
}

#[test]
fn what_reaches_no_cluster_is_pointed_out_once() {
    let fleet = Fleet::simple("config.kubernetes.io/local-config: 'true'");
    for site in ["a", "b"] {
        fleet.write(&format!("sites/{site}/pod.yaml"), pod("stray", "busybox"));
    }
    let said = fleet.render();
    assert_eq!(said.lines().count(), 2, "{said}");
    assert!(said.contains("in 2 sites") && said.contains("in 2 deployments"), "{said}");

    let images = resource(KWEAVE, "Images", "images", "", "spec: {images: [{name: db, newTag: v2}]}");
    let fleet =
        Fleet::of(&(images + &chart("", "chart: db, repository: 'https://example.com', version: 1.0.0")));
    fleet.warns(&["in 2 deployments", "cannot reach the images of the chart db"]);
}

#[test]
fn a_sops_file_still_decrypts_and_leaves_with_its_deployment() {
    if !has_tools(&["sops", "age-keygen"]) {
        return;
    }
    let fleet = Fleet::simple("");
    let encrypt = "age-keygen -o key.txt && sops encrypt --age $(age-keygen -y key.txt) \
                   --encrypted-regex '^stringData$' -i templates/app/secret.yaml";
    fleet.write("templates/app/secret.yaml", format!("{SECRET}---\n{}", SECRET.replace("key", "second")));
    fleet.run(encrypt).success();
    fleet.renders_quietly();
    let plain = fleet.run("SOPS_AGE_KEY_FILE=key.txt sops decrypt clusters/a/p-app/secret.yaml").success();
    assert_eq!(plain.matches("hunter2").count(), 2);
    fleet.remove("topologies").render();
    assert!(fleet.names("clusters").is_empty());
}

#[test]
fn no_preview_shows_a_secret_unless_asked() {
    let fleet = Fleet::simple(MANUAL);
    fleet.write("templates/app/secret.yaml", SECRET);
    let patch = fleet.run("kweave render --diff").success();
    assert!(!patch.contains("hunter2") && patch.contains("secret.yaml is left out"), "{patch}");
    if has_tools(&["git"]) {
        fleet.pipe("git apply --check", patch).success();
    }
    assert!(fleet.run("kweave render --diff --show-secrets").success().contains("+  password: hunter2"));
    fleet.render();
    let shown = fleet.run("kweave approve '*' --diff --full").success();
    assert!(!shown.contains("hunter2") && shown.contains("+kind: Secret"), "{shown}");
    assert!(fleet.run("kweave approve '*' --show-secrets").success().contains("hunter2"));
}

#[test]
fn a_chart_that_awaits_approval_must_render_too() {
    let fleet = Fleet::of(&chart(MANUAL, "chart: charts/db"));
    fleet.settings("helm: template").refuses(&["HelmChart", "cannot read the chart \"charts/db\""]);
}
