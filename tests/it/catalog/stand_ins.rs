//! Each image's own choices, as its source makes them.

use serde_json::{Value, json};

use super::{config_map, kptfile, package, refused, settle};
use crate::support::Scratch;

const LOCAL: &str = "{name: config, annotations: {config.kubernetes.io/local-config: 'true'}}";

/// A package that calls `image` with a typed config.
pub fn calling(image: &str, kind: &str, fields: &str, resources: &str) -> Scratch {
    let scratch = package(&format!("{{image: '{image}', configPath: config.yaml}}"), resources);
    let config = format!("apiVersion: fn.kpt.dev/v1alpha1\nkind: {kind}\nmetadata: {LOCAL}\n{fields}\n");
    scratch.write("config.yaml", config);
    scratch
}

/// The resources of `app.yaml` after a render.
#[track_caller]
pub fn rendered(scratch: &Scratch) -> Value {
    settle(scratch, "kweave render");
    json!(scratch.data()["app.yaml"])
}

#[test]
fn a_render_says_once_which_images_it_stood_in_for() {
    let function = "{image: set-labels, tag: '~0.2', configMap: {team: shop}}";
    let scratch = package(&format!("{function}, {function}"), &config_map("web"));
    let messages = settle(&scratch, "kweave render");
    assert_eq!(messages.matches("krm-functions-catalog/set-labels:v0.2.5").count(), 1, "{messages}");
    assert_eq!(scratch.read("app.yaml"), config_map("web") + "  labels:\n    team: shop\n");
}

#[test]
fn set_labels_writes_selectors_and_from_v0_2_extends_only_those_of_workloads() {
    let resources = "\
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {matchLabels: {app: old}}}}
";
    let labels = json!({"app": "new", "team": "1"});
    for (image, budget, template) in [
        ("set-labels:v0.1.5", &labels, json!({"metadata": {"labels": labels}})),
        ("gcr.io/kpt-fn/set-labels:v0.2.0", &json!({"app": "new"}), Value::Null),
    ] {
        let got = rendered(&calling(image, "SetLabels", "labels: {app: new, team: 1}", resources));
        assert_eq!(got[0]["spec"]["selector"]["matchLabels"], labels);
        assert_eq!(got[0]["spec"]["template"], template);
        assert_eq!(got[1]["spec"]["selector"]["matchLabels"], *budget);
    }
}

#[test]
fn set_annotations_takes_more_fields() {
    let fields = r"annotations: {a: b}
additionalAnnotationFields: [{kind: ConfigMap, path: 'data/x\/y/notes', create: true}, {path: 'list[]/notes', create: true}]";
    let got = rendered(&calling("set-annotations", "SetAnnotations", fields, &config_map("web")));
    assert_eq!((&got[0]["data"], &got[0]["list"]), (&json!({"x/y": {"notes": {"a": "b"}}}), &Value::Null));
}

#[test]
fn set_image_reaches_init_containers_only_in_v0_1() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {initContainers: [{image: 'h:1/web:1'}], containers: [{image: 'h:1/web:1'}]}}";
    for (image, first) in [("set-image:v0.1.1", "app:1"), ("set-image:latest", "h:1/web:1")] {
        let got = rendered(&calling(image, "SetImage", "image: {name: 'h:1/w.b', newName: app}", pod));
        assert_eq!(
            got[0]["spec"],
            json!({"initContainers": [{"image": first}], "containers": [{"image": "app:1"}]})
        );
    }
    let both = "image: {name: web, newTag: '2', digest: 'sha256:0'}";
    refused(
        &calling("set-image:v0.1.1", "SetImage", both, pod),
        "kweave render",
        &["config.yaml", "keep one"],
    );
}

const BINDINGS: &str = "\
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: draft}, subjects: [{namespace: other}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, subjects: [{namespace: other}, {name: ann}]}
---
{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {}}
";

#[test]
fn set_namespace_moves_subjects_of_any_namespace_and_no_unknown_kind() {
    for (image, matcher, own, of_role, of_cluster_role) in [
        ("set-namespace:v0.4.1", "ignored", "shop", "shop", "shop"),
        ("set-namespace:latest", "", "shop", "other", "shop"),
        ("set-namespace:latest", "other", "draft", "other", "shop"),
    ] {
        let fields = format!("namespace: shop\nnamespaceMatcher: '{matcher}'");
        let got = rendered(&calling(image, "SetNamespace", &fields, BINDINGS));
        assert_eq!(got[0]["metadata"]["namespace"], own);
        assert_eq!(got[0]["subjects"][0]["namespace"], of_role);
        assert_eq!(got[1]["subjects"], json!([{"namespace": of_cluster_role}, {"name": "ann"}]));
        assert_eq!((&got[2]["metadata"], &got[3]["spec"]), (&json!({"name": "a"}), &json!({})));
    }
}

#[test]
fn set_namespace_passes_over_a_bad_config_only_where_the_image_does() {
    for image in ["set-namespace:v0.4.1", "set-namespace:latest"] {
        let scratch = package(&format!("{{image: '{image}', configMap: {{name: shop}}}}"), BINDINGS);
        refused(&scratch, "kweave render", &["Kptfile:5", "mutators[0]", image, "no namespace"]);
    }
    let scratch = calling("set-namespace:unstable", "SetNamespace", "", BINDINGS);
    scratch.run("kweave render").mentioning(&["warning", "no namespace"]).success();
    assert_eq!(scratch.read("app.yaml"), BINDINGS);
}

#[test]
fn apply_setters_retypes_what_has_no_quotes_and_splits_greedily() {
    let data = "data:\n  plain: a # kpt-set: ${n}\n  quoted: 'a' # kpt-set: ${n}\n  split: a-b-c # kpt-set: ${m}-${n}\n";
    let scratch =
        package("{image: 'apply-setters:v0.2.0', configMap: {n: 1, unused: x}}", &(config_map("web") + data));
    assert_eq!(rendered(&scratch)[0]["data"], json!({"plain": 1, "quoted": "1", "split": "a-b-1"}));
    let scratch = package("{image: 'apply-setters:v0.1.1', configMap: {unused: x}}", &config_map("web"));
    refused(&scratch, "kweave render", &["Kptfile:5", "no field is marked"]);
}

#[test]
fn apply_setters_takes_lists_and_mappings_that_no_field_is_marked_with() {
    let with_marker = |marker: &str| {
        let app = config_map("web") + &format!("data:\n  a: x # kpt-set: ${{{marker}}}\n");
        let scratch = package("{image: 'apply-setters:v0.2', configPath: setters.yaml}", &app);
        let data = "data:\n  env: prod\n  tags: [ids]\n  filter: {direction: BOTH}\n";
        scratch.write("setters.yaml", config_map("setters") + data);
        scratch
    };
    assert_eq!(rendered(&with_marker("env"))[0]["data"], json!({"a": "prod"}));
    refused(&with_marker("tags"), "kweave render", &["setters.yaml:", "data.tags", "a list", "`tags: |`"]);
}

#[test]
fn apply_replacements_differs_by_version() {
    let thing = "{apiVersion: v1, kind: Thing, metadata: {name: a}, port: 8, env: [{name: MY_PORT, value: a}, {name: PORT, value: b}]}";
    let fields = |path: &str| {
        let target = format!("{{select: {{kind: Thing}}, fieldPaths: ['{path}']}}");
        format!("replacements: [{{source: {{kind: Thing, fieldPath: port}}, targets: [{target}]}}]")
    };
    let call = |version, fields: &str| {
        calling(&format!("apply-replacements:{version}"), "ApplyReplacements", fields, thing)
    };
    for (version, values) in [("v0.1.1", json!(["a", 8])), ("v0.1.2", json!(["8", "8"]))] {
        let got = rendered(&call(version, &fields("env.[name=PORT].value")));
        assert_eq!(json!([got[0]["env"][0]["value"], got[0]["env"][1]["value"]]), values);
    }
    let old = call("v0.1.1", &fields("missing").replace("select: {", "select: {colour: red, "));
    old.run("kweave render").mentioning(&["ignored", "colour"]).success();
    assert_eq!(old.read("app.yaml"), thing);
    refused(
        &call("latest", &fields("missing")),
        "kweave render",
        &["config.yaml:4", "replacements[0]", "in app.yaml"],
    );
}

#[test]
fn the_package_context_names_the_package() {
    let mutators = "{image: builtins/gen-pkg-context}, {image: 'set-namespace:v0.4.1', configPath: package-context.yaml}";
    let scratch = package(mutators, &config_map("web"));
    scratch.write(
        "sub/Kptfile",
        kptfile("{image: builtins/gen-pkg-context}").replace("name: app", "name: inner"),
    );
    assert_eq!(rendered(&scratch)[0]["metadata"]["namespace"], "app");
    assert_eq!(scratch.data()["sub/package-context.yaml"][0]["data"], json!({"name": "inner"}));

    scratch.edit("package-context.yaml", "name: app", "name: app # kept").edit(
        "Kptfile",
        "name: app",
        "name: shop",
    );
    assert_eq!(rendered(&scratch)[0]["metadata"]["namespace"], "shop");
    assert!(scratch.read("package-context.yaml").contains("name: shop # kept"));
}
