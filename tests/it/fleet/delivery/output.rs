//! Output that would lose an object, stop a site, or mean different things to different readers.

use serde_json::json;

use super::*;

fn job(annotations: &str, image: &str) -> String {
    let body = format!("spec: {{template: {{spec: {{containers: [{{name: main, image: '{image}'}}]}}}}}}");
    object("batch/v1", "Job", "migrate", annotations, &body)
}

#[test]
fn no_object_is_lost_to_the_name_of_its_file() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    let fleet = Fleet::of(&settings("plain"));
    let files = ["cloudbuild.yaml", "kustomization.yaml", "deep/kustomization.yml", "old.zip/app.yaml"];
    for (number, file) in files.iter().enumerate() {
        fleet.write(&format!("templates/app/{file}"), settings(&format!("n{number}")));
    }
    fleet.write("templates/app/more.json", data(&settings("json"))[0].to_string());
    fleet.renders_quietly();
    assert_eq!(gathered(&fleet, "clusters/a", &[]).len(), 6);

    fleet.site("lab.zip", "tier: edge").warns(&["Flux leaves out a directory named lab.zip"]);
    fleet.settings("sync: flux").refuses(&["lab.zip"]);
}

#[test]
fn kustomize_and_kubectl_read_the_same_values() {
    if !has_tools(&["kustomize", "kubectl"]) {
        return;
    }
    let objects = [
        crd(&["v1"]),
        object(
            "v1",
            "Pod",
            "pod",
            "",
            "spec: {containers: [{name: a, image: a, tty: yes, args: [on, 'no'], stdin: Off}]}",
        ),
        object("v1", "ConfigMap", "ports", "", "data:\n  80: web # a comment\n  y: no\n  since: 2024-01-02"),
        object("example.com/v1", "Database", "db", "", "spec: {mode: off, safe: off}"),
        object(
            "other.org/v1",
            "Thing",
            "thing",
            "",
            "spec:\n  list: &list [N, 2024-1-2, {on: 1}]\n  again: *list",
        ),
    ];
    let fleet = Fleet::of(&objects.concat());
    fleet.render();
    let by_kubectl = fleet.run("kubectl label --local -R -f clusters/a/p-app seen- -o json").success();
    let by_kubectl = serde_json::Deserializer::from_str(&by_kubectl).into_iter::<Value>().map(Result::unwrap);
    let list = json!([false, "2024-1-2", {"on": 1}]);
    for objects in [by_kubectl.collect(), gathered(&fleet, "clusters/a", &[])] {
        let of = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();
        let container = json!({"name": "a", "image": "a", "tty": true, "args": ["on", "no"], "stdin": false});
        assert_eq!(of("Pod")["spec"]["containers"][0], container);
        assert_eq!(of("ConfigMap")["data"], json!({"80": "web", "y": "no", "since": "2024-01-02"}));
        assert_eq!(of("Database")["spec"], json!({"mode": "off", "safe": false}));
        assert_eq!(of("Thing")["spec"], json!({"list": list, "again": list}));
    }
}

#[test]
fn an_object_that_has_shipped_keeps_its_spelling_until_it_changes() {
    let fleet = Fleet::of(&object("other.org/v1", "Thing", "thing", "", "spec: {safe: no, size: 1}"));
    fleet.render();
    // As an earlier release wrote it.
    fleet.edit("clusters/a/p-app/app.yaml", "safe: false", "safe: no").render();
    assert!(fleet.read("clusters/a/p-app/app.yaml").contains("safe: no"));
    fleet.edit("templates/app/app.yaml", "size: 1", "size: 2").render();
    assert!(fleet.read("clusters/a/p-app/app.yaml").contains("safe: false"));
}

#[test]
fn a_respelt_object_is_approved_once() {
    on_both_kinds("autoApprove: false", |fleet| {
        let text = |log| object("v1", "ConfigMap", "settings", "", &format!("data: {{log: {log}}}"));
        fleet.place("web", &text("off"), "").approve("*");
        fleet.place("web", &text("on"), "").deliver();
        fleet.expect("web", "AwaitingApproval", "");
        fleet.place("web", &text("off"), "").deliver();
        fleet.expect("web", "Scheduled", "");
        assert_eq!(fleet.fetched().applied("a"), json!({"log": "off"}));
    });
}

#[test]
fn a_stray_namespace_makes_no_second_object() {
    on_both_kinds("", |fleet| {
        let role = |body| resource("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", "", body);
        fleet.place("one", &role("  namespace: stray\nrules: []"), "").deliver();
        fleet.place("two", &role("rules: []"), "").deliver();
        assert_eq!(
            fleet.fetched().get("clusters/a", "ClusterRole/reader")["metadata"]["namespace"],
            Value::Null
        );
        fleet.place("two", &role("rules: [{verbs: [get]}]"), "").refuses(&["reader", "different data"]);
    });
}

#[test]
fn a_job_is_replaced_once_it_has_changed() {
    on_both_kinds("autoApprove: false", |fleet| {
        let annotations =
            || fleet.fetched().get("clusters/a", "Job/migrate")["metadata"]["annotations"].take();
        let (force, options) = ("kustomize.toolkit.fluxcd.io/force", "argocd.argoproj.io/sync-options");
        let own = format!("{options}: Prune=false");
        fleet.place("web", &job(&own, "migrate:1"), "").approve("*");
        assert_eq!([&annotations()[force], &annotations()[options]], [&Value::Null, &json!("Prune=false")]);

        fleet.place("web", &job(&own, "migrate:2"), "").approve("*");
        fleet.expect("web", "Scheduled", "");
        assert_eq!(
            [&annotations()[force], &annotations()[options]],
            ["enabled", "Prune=false,Force=true,Replace=true"]
        );

        // Argo CD makes a hook anew by itself.
        fleet.place("web", &job("helm.sh/hook: pre-upgrade", "migrate:2"), "").approve("*");
        assert_eq!([&annotations()[force], &annotations()[options]], [&json!("enabled"), &Value::Null]);
    });
}

/// Flux and Argo CD replace a Job if either the one that they apply or the one on the cluster asks for it.
#[test]
fn a_job_is_replaced_by_a_rollback_and_by_the_thaw_after_it() {
    on_both_kinds("sync: flux", |fleet| {
        if !fleet.is_shipped {
            return;
        }
        let shipped = || {
            let job = fleet.fetched().get("clusters/a", "Job/migrate");
            let force = &job["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/force"];
            json!([job["spec"]["template"]["spec"]["containers"][0]["image"], force])
        };
        fleet.place("web", &job("", "migrate:1"), "").deliver();
        fleet.place("web", &job("", "migrate:2"), "").deliver();
        assert_eq!(shipped(), json!(["migrate:2", "enabled"]));
        fleet.run("kweave rollback a/web-app").success();
        fleet.deliver();
        assert_eq!(shipped(), json!(["migrate:1", null]));
        fleet.run("kweave site thaw a").success();
        fleet.deliver();
        assert_eq!(shipped(), json!(["migrate:2", "enabled"]));
    });
}

#[test]
fn what_may_stop_flux_gets_a_warning() {
    on_both_kinds("", |fleet| {
        let known = namespace() + &resource("other.org/v1", "Issuer", "unknown", "", "");
        assert!(!fleet.place("web", &known, "").deliver().contains("warning"));
        fleet.place("web", &(known.clone() + &config_map("adrift", "", "")), "");
        let command = if fleet.is_shipped {
            "git add -A && git commit -qm adrift && kweave ship"
        } else {
            "kweave render"
        };
        let said = fleet.run(command).stderr;
        assert!(said.contains("metadata.namespace on ConfigMap adrift,"), "{said}");

        let release = |values| {
            let spec =
                format!("spec: {{chart: 'oci://example.com/charts/operator:1.0.0', valuesFrom: [{values}]}}");
            object("workload.nephio.org/v1alpha1", "HelmChart", "operator", "", &spec)
        };
        let said = fleet.place("web", &known, "operator/app").place("operator", &release(""), "").deliver();
        assert!(said.contains("no deployment gives a CRD for Issuer.other.org"), "{said}");
        fleet.edit("fleet.yaml", "spec: {", "spec: {sync: flux, ");
        assert!(!fleet.deliver().contains("warning"));

        let literal = release("{kind: Secret, name: login, targetPath: password, literal: true}");
        assert!(fleet.place("operator", &literal, "").deliver().contains("helm-controller 1.6"));
    });
}
