//! `validate: true` in the Fleet.

use super::*;

fn validating(spec: &str, template: &str) -> Fleet {
    let fleet = Fleet::of(template);
    fleet.settings(&format!("validate: true, {spec}"));
    fleet
}

#[test]
fn an_invalid_deployment_never_reaches_a_cluster() {
    for spec in ["", "autoApprove: false"] {
        let fleet = validating(spec, &config_map("settings", "", "log: info"));
        fleet.ship();
        let files = fleet.files();
        fleet.edit("templates/app/app.yaml", "\ndata:", "\ndtaa:");
        fleet.warns(&["in 2 deployments", "deployments/a/p-app/app.yaml", "did you mean \"data\""]);
        fleet.expect(
            "a/p-app",
            "AwaitingPreparation",
            "it is not valid: app.yaml: ConfigMap settings: unknown field",
        );
        fleet.refuses_command("approve a/p-app", &["not valid"]);
        fleet.claim("a/p-app").render();
        assert_eq!(fleet.applied("a")["log"], "info");
        assert_eq!(
            fleet.json("review")["blocked"][0]["deployments"],
            serde_json::json!(["a/p-app", "b/p-app"])
        );
        fleet.edit("templates/app/app.yaml", "dtaa:", "data:").renders_quietly();
        assert!(fleet.files() == files, "{spec}");
    }
}

#[test]
fn a_hand_edit_is_checked_too_and_turning_it_off_lets_all_through() {
    let fleet = validating("", &config_map("settings", "", "log: info"));
    fleet.write("deployments/unsited/patch.yaml", config_map("patch", "", "log: 5"));
    fleet.renders_quietly();
    fleet.edit("deployments/b/p-app/app.yaml", "log: info", "log: 5").warns(&["data.log"]);
    assert_eq!([fleet.state("a/p-app"), fleet.state("b/p-app")], ["Scheduled", "AwaitingPreparation"]);
    fleet.settings("").renders_quietly();
    assert_eq!(fleet.applied("b")["log"], 5);
}

#[test]
fn a_custom_resource_is_checked_against_a_crd_of_its_own_site() {
    let schema = "{type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}";
    let spec = format!(
        "spec: {{group: example.com, scope: Namespaced, names: {{kind: Till, plural: tills}}, \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]}}"
    );
    let crd = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "tills.example.com", "", &spec);
    let fleet = validating("", &resource("example.com/v1", "Till", "one", "", "spec: {size: large}"));
    fleet.template("operator", &crd).run("kweave deploy operator --site b").success();
    fleet.warns(&["deployments/b/p-app/app.yaml", "spec.size"]);
    assert_eq!([fleet.state("a/p-app"), fleet.state("b/p-app")], ["Scheduled", "AwaitingPreparation"]);
}

#[test]
fn only_objects_that_differ_are_two_of_one_name() {
    let one = config_map("settings", "", "log: info");
    let fleet = validating("", &one.repeat(2));
    fleet.renders_quietly();
    fleet.template("app", &(one + &config_map("settings", "", "log: debug"))).warns(&["also defined"]);
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn an_expression_that_nobody_expands_is_a_warning() {
    let fleet = validating("", &config_map("settings", "", "log: '{{site.id }}'"));
    fleet.warns(&["in 2 deployments", "fn.kweave.dev/expand"]);
    assert_eq!(fleet.state("a/p-app"), "Scheduled");
    for (annotations, data) in [
        (EXPAND, "log: '{{ site.id }}'"),
        ("fn.kweave.dev/expand: 'false'", "log: '{{ site.title }}'"),
        ("", "log: '{{ $labels.site }} {{ .Values.site.id }}'"),
    ] {
        fleet.template("app", &config_map("settings", annotations, data)).renders_quietly();
    }
}

#[test]
fn a_reason_holds_no_value_of_a_secret() {
    for body in [
        "data: {password: hunter2!}",
        "stringData: {password: 13579246}",
        "stringData: hunter2",
        "data: [hunter2]",
    ] {
        let fleet = validating("", &resource("v1", "Secret", "db", "", body));
        let said = fleet.render() + &fleet.read("schedule.yaml");
        assert!(
            said.contains("not valid") && !said.contains("hunter2") && !said.contains("13579246"),
            "{said}"
        );
    }
}

#[test]
fn a_deployment_that_a_policy_denies_keeps_its_output() {
    let fleet = Fleet::of(&config_map("settings", "", "log: info"));
    fleet.write("policy/quiet.yaml", admission_policy("configmaps", "object.data.log != 'debug'"));
    fleet.settings("policies: [policy]").renders_quietly();
    fleet.edit("templates/app/app.yaml", "log: info", "log: debug").warns(&["the policy rule denies it"]);
    fleet.expect("a/p-app", "AwaitingPreparation", "the policy rule denies it");
    assert_eq!(fleet.applied("a")["log"], "info");

    // A template cannot replace the fleet's policy with one of its own.
    fleet.write("templates/app/own.yaml", admission_policy("configmaps", "true"));
    fleet.warns(&["denies it"]);
    fleet.run("rm templates/app/own.yaml").success();
    fleet
        .edit("policy/quiet.yaml", "object.data.log", "request.userInfo.username")
        .warns(&["was not evaluated"]);
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.write("policy/quiet.yaml", admission_policy("configmaps", "true"));
    fleet.renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "debug");
}

#[test]
fn a_policy_that_is_missing_or_broken_stops_the_render() {
    let fleet = Fleet::of(&config_map("settings", "", "log: info"));
    fleet.write("policy/quiet.yaml", admission_policy("configmaps", "1 +"));
    fleet.settings("policies: [policy]").refuses(&["policy/quiet.yaml", "this is not CEL"]);
    fleet.settings("policies: [polcy]").refuses(&["spec.policies[0]", "polcy holds no resources"]);
    fleet
        .settings("policies: [templates/app]")
        .refuses(&["holds no ValidatingAdmissionPolicy with a binding"]);
}
