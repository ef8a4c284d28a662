//! What reaches `clusters/`, and where.

use serde_json::json;

use super::builder::*;

fn with_deployments(first: &str, second: &str) -> Fleet {
    let fleet = Fleet::new("");
    fleet
        .site("a", "")
        .write("deployments/a/one/app.yaml", first)
        .write("deployments/a/two/app.yaml", second);
    fleet
}

#[test]
fn intent_is_left_out_and_real_resources_pass() {
    let mut text = config_map("settings", &format!("{OVERRIDE}, nephio.org/prepare: Never, keep: me"), "")
        + &config_map("local", "config.kubernetes.io/local-config: 'true'", "")
        + &resource("workload.nephio.org/v1alpha1", "NFDeployment", "real", "", "")
        + &resource("infra.nephio.org/v1alpha1", "Network", "forced", "fn.kweave.dev/apply: 'true'", "")
        + &stated("Template", "t", "templateId: app");
    for group in ["fn.kweave.dev", "metadata.nephio.org", "infra.nephio.org", "x.plugin.nephio.org"] {
        text += &resource(&format!("{group}/v1alpha1"), "Thing", "intent", "", "");
    }
    let fleet = Fleet::of(&text);
    fleet.write("templates/app/Kptfile", resource("kpt.dev/v1", "Kptfile", "app", "", ""));
    fleet.render();
    assert_eq!(
        fleet.names("clusters/a/p-app"),
        ["ConfigMap/settings", "NFDeployment/real", "Network/forced"]
    );
    let annotations = &fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["annotations"];
    assert_eq!(*annotations, json!({"keep": "me", "fn.kweave.dev/deployment": "a/p-app"}));
    assert_eq!(
        fleet.data()["schedule.yaml"][0]["metadata"]["annotations"]["config.kubernetes.io/local-config"],
        "true"
    );
}

#[test]
fn shared_objects_are_written_once_and_stay_while_any_output_needs_them() {
    let shared = resource("v1", "Namespace", "shop", "", "") + &config_map("settings", "", "log: info");
    let fleet = with_deployments(&shared, &(shared.clone() + &config_map("own", MANUAL, "")));
    let owners = || {
        fleet.get("clusters/a/00-shared", "Namespace/shop")["metadata"]["annotations"]["fn.kweave.dev/deployment"].take()
    };
    fleet.render();
    fleet.claim("a/two").render();
    assert_eq!(fleet.names("clusters/a/00-shared"), ["ConfigMap/settings", "Namespace/shop"]);
    assert_eq!(owners(), "a/one,a/two");
    fleet.write("deployments/a/two/app.yaml", config_map("own", MANUAL, ""));
    fleet.remove("deployments/a/one").render();
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/own", "ConfigMap/settings", "Namespace/shop"]);
    assert_eq!(owners(), "a/two");
    fleet.claim("a/two").render();
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/own"]);
}

#[test]
fn objects_that_differ_are_an_error_naming_both() {
    with_deployments(&config_map("settings", "", "log: info"), &config_map("settings", "", "log: warn"))
        .refuses(&["ConfigMap settings", "a/one and a/two", "make them equal"]);
}

#[test]
fn a_change_to_a_shared_object_waits_for_all_its_owners() {
    let fleet = with_deployments(
        &config_map("settings", "", "log: info"),
        &config_map("settings", MANUAL, "log: info"),
    );
    fleet.render();
    fleet.claim("a/two").render();
    fleet.edit("deployments/a/one/app.yaml", "info", "warn").edit(
        "deployments/a/two/app.yaml",
        "info",
        "warn",
    );
    fleet.warns(&["a/one keeps its last output"]);
    fleet.expect("a/one", "Held", "a/two");
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.claim("a/two").renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "warn");
}

#[test]
fn foreign_files_stay_and_edited_output_is_put_right() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet
        .write("clusters/a/flux/sync.yaml", pod("flux", "flux"))
        .write("clusters/a/p-app/mine.yaml", pod("mine", "x"));
    fleet.edit("clusters/a/p-app/app.yaml", "info", "drift");
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.remove("sites/a").render();
    assert_eq!(fleet.names("clusters/a"), ["Pod/flux", "Pod/mine"]);
}

#[test]
fn kubectl_reads_what_came_as_json_or_in_flow_style() {
    if !crate::support::has_tools(&["kubectl"]) {
        return;
    }
    let fleet = Fleet::of("{apiVersion: v1, kind: Secret, metadata: {name: flow}}\n");
    fleet.write(
        "templates/app/a.json",
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "json"}}).to_string(),
    );
    fleet.write("templates/app/b.yaml", resource("v1", "Namespace", "yaml", "", "")).write("kubeconfig", "");
    fleet.write(
        "templates/app/c.json",
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "json"}}).to_string(),
    );
    fleet.render();
    let names =
        fleet.run("kubectl --kubeconfig kubeconfig label --local -R -f clusters/a a=b -o name").success();
    assert_eq!(names, "namespace/json\nnamespace/yaml\nsecret/flow\nsecret/json\n");
}

#[test]
fn a_name_that_would_spoil_the_order_of_applying_is_pointed_out() {
    let fleet = Fleet::simple("");
    fleet.write("deployments/a/0-base/app.yaml", pod("web", "nginx"));
    fleet.warns(&["0-base sorts before 00-shared"]);
    fleet.write("deployments/a/00-shared/app.yaml", pod("other", "nginx"));
    fleet.refuses(&["cannot be named 00-shared"]);
}

#[test]
fn schedule_alone_writes_nothing_for_what_is_not_prepared() {
    let fleet = Fleet::simple("");
    fleet.settle("kweave eval place && kweave eval schedule");
    fleet.expect("a/p-app", "AwaitingPreparation", "run kweave-prepare");
    assert!(fleet.names("clusters").is_empty());
}
