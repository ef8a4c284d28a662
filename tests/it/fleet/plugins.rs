//! Plugins of the three types, awaited ones, and those that misbehave.

use serde_json::json;

use super::builder::*;
use crate::support::has_tools;

const TRIGGERS: &str = "triggers: [{apiVersion: test.plugin.nephio.org/v1, kind: Job}]";

/// What each Python plugin starts with. It prints `io` when it ends.
const PRELUDE: &str = r#"
import atexit, json, sys
io = json.load(sys.stdin)
atexit.register(lambda: json.dump(io, sys.stdout))
def one(kind): return next(item for item in io["items"] if item["kind"] == kind)
def add(name, path=None, **data):
    notes = {"internal.config.kubernetes.io/path": path} if path else {}
    io["items"].append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": notes}, "data": data})
"#;

fn job(annotations: &str) -> String {
    resource("test.plugin.nephio.org/v1", "Job", "job", annotations, "spec: {size: 1}")
}

fn triggered() -> Fleet {
    Fleet::of(&(job("") + &config_map("settings", "", "log: info")))
}

/// `None` without Python; the test must then return.
fn with_python(plugin_type: &str, code: &str) -> Option<Fleet> {
    has_tools(&["python3"]).then(|| {
        let fleet = triggered();
        fleet.settings(&format!(
            "plugins: [{{name: mine, type: {plugin_type}, input: json, exec: python3 plugin.py, {TRIGGERS}}}]"
        ));
        fleet.write("plugin.py", format!("{PRELUDE}{code}\n"));
        fleet
    })
}

fn with_shell(plugin_type: &str, script: &str) -> Fleet {
    let fleet = triggered();
    fleet
        .settings(&format!("plugins: [{{name: mine, type: {plugin_type}, exec: sh plugin.sh, {TRIGGERS}}}]"));
    fleet.write("plugin.sh", script);
    fleet
}

#[test]
fn a_prepare_plugin_gets_the_deployment_its_trigger_and_its_site() {
    let code = r#"
one("ConfigMap")["data"]["log"] = "warn"
add("seen", context=one("SiteContext")["spec"], size=io["functionConfig"]["spec"]["size"], kinds=sorted(i["kind"] for i in io["items"]))"#;
    let Some(fleet) = with_python("prepare", code) else { return };
    fleet.edit("templates/app/app.yaml", "{log: info}", "{log: info} # Why.");
    fleet.renders_quietly();
    let site = json!({"id": "a", "metadata": {"Site.region": "eu", "Site.tier": "edge"}});
    let kinds = ["ConfigMap", "Deployment", "Job", "SiteContext"];
    let expected =
        json!({"context": {"deploymentId": "a/p-app", "sites": [site]}, "size": 1, "kinds": kinds});
    assert_eq!(fleet.get("clusters/a", "ConfigMap/seen")["data"], expected);
    assert_eq!(
        fleet.names("deployments/a"),
        ["ConfigMap/seen", "ConfigMap/settings", "Deployment/deployment", "Job/job"]
    );
    assert!(fleet.read("deployments/a/p-app/app.yaml").contains("data: {log: warn} # Why."));
    assert!(
        fleet
            .read("deployments/a/p-app/configmap_seen.yaml")
            .starts_with("apiVersion: v1\nkind: ConfigMap\n")
    );
    // Nothing is left to run.
    fleet.unchanged_by("kweave render").success();
}

#[test]
fn nothing_runs_without_the_callers_leave() {
    let fleet = with_shell("prepare", "touch ran; cat");
    fleet.write(
        "Kptfile",
        resource(
            "kpt.dev/v1",
            "Kptfile",
            "f",
            "",
            "pipeline: {mutators: [{exec: kweave-prepare, configMap: {allowExec: 'true'}}]}",
        ),
    );
    for command in ["kweave render", "kweave eval prepare allowExec=true"] {
        fleet.unchanged_by(command).failure(&["the plugin mine", "--allow-exec"]);
    }
    fleet.render();
    assert!(fleet.has("ran"));
}

#[test]
fn a_changed_plugin_config_prepares_everything_again() {
    let fleet = with_shell("prepare", "sed s/info/${1:-first}/");
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "first");
    fleet.edit("fleet.yaml", "plugin.sh", "plugin.sh second");
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "second");
}

#[test]
fn a_plugin_that_misbehaves_fails_the_run_and_changes_nothing() {
    let list = "echo '{apiVersion: config.kubernetes.io/v1, kind: ResourceList, items: ITEMS}'";
    let writing = |path: &str| {
        let item = format!(
            "[{{apiVersion: v1, kind: Secret, metadata: {{name: x, annotations: {{config.kubernetes.io/path: {path}}}}}}}]"
        );
        list.replace("ITEMS", &item)
    };
    for plugin_type in ["prepare", "validate", "schedule"] {
        let mut cases = vec![
            ("cat; exit 3".to_owned(), "exit status: 3"),
            ("kill -9 $$".into(), "signal: 9"),
            ("sleep 600".into(), "KWEAVE_MAX_PROGRAM_SECONDS"),
            ("echo '} rubbish'".into(), "other than a ResourceList"),
            ("true".into(), "other than a ResourceList"),
            (list.replace("ITEMS", "[3]"), "other than a ResourceList"),
        ];
        if plugin_type != "validate" {
            cases.push((list.replace("ITEMS", "[]"), "no items"));
            cases.push((list.replace("ITEMS", "[], results: [{message: too big}]"), "too big"));
            cases.extend(
                ["../../b/p-app/x.yaml", "/x.yaml", "run.sh"].map(|path| (writing(path), "may not write")),
            );
        }
        for (script, words) in cases {
            let fleet = with_shell(plugin_type, &format!("echo last words >&2\n{script}"));
            let seconds = if script.starts_with("sleep") { 1 } else { 60 };
            let render =
                format!("KWEAVE_MAX_PROGRAM_SECONDS={seconds} timeout 120 kweave render --allow-exec");
            fleet.remove("sites/b").unchanged_by(&render).failure(&["the plugin mine", "last words", words]);
        }
    }
}

#[test]
fn a_plugin_that_keeps_adding_triggers_is_stopped() {
    let fleet = with_shell("prepare", "sed 's/name: job/name: job-/; /nephio.org.prepared/d'");
    fleet.refuses(&["KWEAVE_MAX_PREPARATION_ROUNDS"]);
}

#[test]
fn a_plugin_can_neither_approve_nor_lift_the_need_for_approval() {
    let approve = "for item in io['items']: item['metadata']['annotations']['nephio.org/approved'] = 'true'";
    let lift = "one('Deployment')['metadata']['annotations']['nephio.org/approve'] = 'Auto'\nio['items'].remove(one('Job'))";
    for code in [approve, lift] {
        let Some(fleet) = with_python("prepare", code) else { return };
        fleet.template("app", &(job(MANUAL) + &pod("web", "nginx"))).render();
        fleet.expect("a/p-app", "AwaitingApproval", "");
    }
}

#[test]
fn a_plugin_that_has_not_finished_runs_again_on_the_same_values() {
    let Some(fleet) =
        with_python("prepare", "one('Job')['metadata']['annotations']['nephio.org/prepared'] = 'false'")
    else {
        return;
    };
    fleet.site("a", "tier: edge, region: '{{ 6 * 7 }}'");
    fleet
        .template("app", &job(EXPAND).replace("size: 1", "size: \"{{ site.metadata['Site.region'] }}\""))
        .render();
    fleet.expect("a/p-app", "AwaitingPreparation", "job in app.yaml is not prepared");
    assert_eq!(fleet.get("deployments/a", "Job/job")["spec"]["size"], "{{ 6 * 7 }}");
}

#[test]
fn an_awaited_resource_holds_its_deployment_until_someone_marks_it() {
    let fleet = triggered();
    fleet.write("templates/app/namespace.yaml", namespace_preparer("", "namespace: shop"));
    fleet.settings(&format!("plugins: [{{name: ipam, {TRIGGERS}}}]")).settle("kweave render");
    fleet.expect("a/p-app", "AwaitingPreparation", "Job.test.plugin.nephio.org job");
    fleet.edit(
        "deployments/a/p-app/app.yaml",
        "name: job\n",
        "name: job\n  annotations: {nephio.org/prepared: 'true'}\n",
    );
    fleet.write("deployments/a/p-app/address.yaml", config_map("address", "", ""));
    fleet.settle("kweave render");
    assert_eq!(fleet.get("clusters", "ConfigMap/address")["metadata"]["namespace"], "shop");
    fleet.expect("b/p-app", "AwaitingPreparation", "");
    fleet.template("app", &(job("") + &config_map("settings", "", "log: warn"))).renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn a_validator_sees_the_prepared_data_and_its_items_are_ignored() {
    let code = r#"
if one("ConfigMap")["data"]["log"] == "b":
    io["results"] = [{"severity": "error", "message": "b is not allowed"}]
io["items"] = []"#;
    let Some(fleet) = with_python("validate", code) else { return };
    fleet.template("app", &(job("") + &config_map("settings", EXPAND, "log: '{{ site.id }}'")));
    fleet.warns(&["the plugin mine refuses it: b is not allowed"]);
    assert_eq!(fleet.applied("a")["log"], "a");
    fleet.expect("b/p-app", "AwaitingPreparation", "b is not allowed");
    fleet.edit("deployments/a/p-app/app.yaml", "log: 'a'", "log: 'b'");
    fleet.render();
    fleet.expect("a/p-app", "AwaitingPreparation", "b is not allowed");
    assert_eq!(fleet.applied("a")["log"], "a");
}

#[test]
fn a_schedule_plugin_sees_one_site_with_its_approved_deployments() {
    let code = r#"
one("ConfigMap")["data"]["log"] = "scheduled"
add("seen", paths=sorted({i["metadata"]["annotations"]["internal.config.kubernetes.io/path"] for i in io["items"]}))"#;
    let Some(fleet) = with_python("schedule", code) else { return };
    fleet.site("c", "").write("deployments/c/plain/app.yaml", pod("web", "nginx"));
    fleet.write("deployments/a/waiting/app.yaml", config_map("secret", MANUAL, ""));
    fleet.render();
    let paths = ["_site/site.yaml", "p-app/app.yaml", "p-app/nephio-deployment.yaml", "site-context.yaml"];
    assert_eq!(fleet.get("clusters/a/mine", "ConfigMap/seen")["data"]["paths"], json!(paths));
    assert_eq!(fleet.applied("a")["log"], "scheduled");
    assert_eq!(fleet.get("deployments/a", "ConfigMap/settings")["data"]["log"], "info");
    assert_eq!(fleet.names("clusters/c"), ["Pod/web"]);
    fleet.remove("sites/b").render();
    assert!(fleet.names("clusters/b").is_empty());
}

#[test]
fn a_sites_own_trigger_runs_a_schedule_plugin_without_any_deployment() {
    let Some(fleet) = with_python("schedule", "add('bootstrap')") else { return };
    fleet.write("sites/bare/job.yaml", job(""));
    fleet.render();
    assert_eq!(fleet.names("clusters/bare"), ["ConfigMap/bootstrap"]);
}

#[test]
fn an_image_runs_confined_in_the_engine_that_kpt_would_use() {
    let fleet = triggered();
    fleet.settings(&format!("plugins: [{{name: mine, image: 'localhost/mine:1', {TRIGGERS}}}]"));
    fleet.write("engine", "#!/bin/sh\necho \"$@\" > arguments\nsed s/info/contained/\n");
    fleet.remove("sites/b").settle("chmod +x engine; KPT_FN_RUNTIME=$PWD/engine kweave render --allow-exec");
    assert_eq!(fleet.applied("a")["log"], "contained");
    let arguments = fleet.read("arguments");
    assert!(
        arguments.contains("--network=none --user=nobody") && arguments.ends_with(" localhost/mine:1\n"),
        "{arguments}"
    );
}

#[test]
fn json_does_not_respell_what_a_plugin_leaves_alone() {
    let Some(fleet) = with_python("prepare", r#"one("ConfigMap")["data"]["log"] = "warn""#) else { return };
    let kept = "version: 1.20, mode: 0644, enabled: True";
    fleet.template("app", &(job("") + &config_map("settings", "", &format!("log: info, {kept}")))).render();
    let output = fleet.read("clusters/a/p-app/app.yaml");
    assert!(output.contains("warn") && output.contains(kept), "{output}");
}
