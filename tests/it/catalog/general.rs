//! The catalog's functions for which kweave has none of its own, and the old versions of `set-namespace`.

use serde_json::json;

use super::stand_ins::{calling, rendered};
use super::{config_map, package, refused, settle};
use crate::support::Scratch;

fn with_pairs(image: &str, pairs: &str, resources: &str) -> Scratch {
    package(&format!("{{image: '{image}', configMap: {{{pairs}}}}}"), resources)
}

/// The `data` of a ConfigMap, as text, after a render. The Kptfile must stay as it is.
#[track_caller]
fn data_after(image: &str, pairs: &str, data: &str) -> String {
    let head = config_map("web") + "data:\n";
    let scratch = with_pairs(image, pairs, &format!("{head}{data}"));
    let kptfile = scratch.read("Kptfile");
    settle(&scratch, "kweave render");
    assert_eq!(scratch.read("Kptfile"), kptfile);
    scratch.read("app.yaml").strip_prefix(&head).unwrap().into()
}

#[test]
fn search_replace_puts_values_and_comments() {
    let data = "  a: old # kept\n  b: 'old'\n  c: [x, old]\n";
    for (pairs, wanted) in [
        ("by-value: old, put-value: '1'", "  a: 1 # kept\n  b: '1'\n  c: [x, 1]\n"),
        (
            "by-path: 'data.c[*]', by-value-regex: 'o(.*)', put-value: 'g${1}'",
            "  a: old # kept\n  b: 'old'\n  c: [x, gld]\n",
        ),
        (
            "by-path: data.d.e, put-value: new",
            "  a: old # kept\n  b: 'old'\n  c: [x, old]\n  d:\n    e: new\n",
        ),
        (
            "by-path: '**.b', put-comment: 'kpt-set: ${b}'",
            "  a: old # kept\n  b: 'old' # kpt-set: ${b}\n  c: [x, old]\n",
        ),
        ("by-path: data.c, put-comment: list", "  a: old # kept\n  b: 'old'\n  c: [x, old] # list\n"),
        ("by-value: old, put-value: new, by-file-path: '*/app.yaml'", data),
    ] {
        assert_eq!(data_after("search-replace:v0.2.0", pairs, data), wanted, "{pairs}");
    }
}

#[test]
fn search_replace_adds_a_prefix_once_and_refuses_what_would_not_settle() {
    let prefix = "by-path: data.a, by-value-regex: '(.*)', put-value: 'prod-${1}'";
    assert_eq!(data_after("search-replace", prefix, "  a: db\n"), "  a: prod-db\n");
    for (pairs, fault) in [
        ("by-value-regex: '(.*)-x', put-value: '${1}'", "the next run would change it again"),
        ("by-value-regex: 'a-x', put-value: '${1}'", "no group for ${1}"),
        ("by-name: web", "by-name"),
        ("by-value: a, by-value-regex: a", "keep one"),
    ] {
        let scratch = with_pairs("search-replace", pairs, &(config_map("web") + "data: {a: a-x-x}\n"));
        refused(&scratch, "kweave render", &[fault]);
    }
}

#[test]
fn create_setters_marks_the_longest_values_and_whole_lists() {
    let setters = "image: nginx, full: nginx-slim, tag: '1.7', zones: '[b, a]'";
    let data =
        "  a: nginx:1.7\n  b: nginx-slim\n  c: [a, b]\n  d: [x, 'nginx']\n  e: |\n    nginx\n    two\n";
    let wanted = "  a: nginx:1.7 # kpt-set: ${image}:${tag}\n  b: nginx-slim # kpt-set: ${full}\n  \
        c: [a, b] # kpt-set: ${zones}\n  d:\n  - x\n  - 'nginx' # kpt-set: ${image}\n  e: |\n    nginx\n    two\n";
    assert_eq!(data_after("create-setters:v0.1.0", setters, data), wanted);
}

#[test]
fn apply_setters_and_apply_replacements_add_nothing_twice() {
    let marked = |value: &str| format!("  a: {value} # kpt-set: ${{project}}-${{purpose}}\n");
    assert_eq!(
        data_after("apply-setters:v0.2.0", "purpose: audit-logs", &marked("shop-logs")),
        marked("shop-audit-logs")
    );

    let copy = |field: &str, options: &str| {
        let target = format!("{{select: {{name: web}}, fieldPaths: [data.{field}], options: {{{options}}}}}");
        format!("- {{source: {{name: web, fieldPath: data.from}}, targets: [{target}]}}\n")
    };
    let prefix = "delimiter: '-', index: -1";
    let fields =
        ["replacements:\n".into(), copy("kept", prefix), copy("reset", ""), copy("reset", prefix)].concat();
    let resources = config_map("web") + "data: {from: a-b, kept: x, reset: x}\n";
    for image in ["apply-replacements:v0.1.1", "apply-replacements:latest"] {
        let got = rendered(&calling(image, "ApplyReplacements", &fields, &resources));
        assert_eq!(got[0]["data"], json!({"from": "a-b", "kept": "a-b-x", "reset": "a-b-a-b"}));
    }
}

const NAMED: &str = "\
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
---
apiVersion: v1
kind: Pod
metadata: {name: prod-web, namespace: shop, annotations: {config.kubernetes.io/depends-on: /namespaces/shop/ServiceAccount/web}}
spec: {serviceAccountName: web, imagePullSecrets: [{name: web}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
subjects:
- {kind: ServiceAccount, name: web}
- {kind: ServiceAccount, name: web, namespace: other}
- {kind: ServiceAccount, name: default, namespace: other}
";

#[test]
fn ensure_name_substring_follows_only_the_references_to_what_it_renames() {
    let got = rendered(&with_pairs("ensure-name-substring:v0.2.0", "prepend: prod-", NAMED));
    let names: Vec<_> = (0..4).map(|place| got[place]["metadata"]["name"].clone()).collect();
    assert_eq!(names, ["shop", "prod-web", "prod-web", "prod-web"]);
    assert_eq!(
        got[2]["spec"],
        json!({"serviceAccountName": "prod-web", "imagePullSecrets": [{"name": "web"}]})
    );
    let dependency = &got[2]["metadata"]["annotations"]["config.kubernetes.io/depends-on"];
    assert_eq!(dependency, "/namespaces/shop/ServiceAccount/prod-web");
    assert_eq!(
        got[3]["subjects"][0],
        json!({"kind": "ServiceAccount", "name": "prod-web", "namespace": "shop"})
    );
    assert_eq!(got[3]["subjects"][1]["name"], "web");

    let fields =
        "substring: -eu\neditMode: append\nadditionalNameFields: [{kind: ConfigMap, path: data/owner}]";
    let resources = config_map("web") + "data: {owner: ann}\n";
    let got = rendered(&calling("ensure-name-substring", "EnsureNameSubstring", fields, &resources));
    assert_eq!(json!([got[0]["metadata"]["name"], got[0]["data"]["owner"]]), json!(["web-eu", "ann-eu"]));

    let twins = [config_map("web"), config_map("prod-web")].join("---\n");
    refused(&with_pairs("ensure-name-substring", "prepend: prod-", &twins), "kweave render", &["one object"]);
}

#[test]
fn the_old_versions_of_set_namespace_move_other_subjects() {
    for (image, wanted) in [
        ("set-namespace:v0.1", json!([null, "other", "new"])),
        ("set-namespace:v0.2", json!(["new", "new", "new"])),
        ("set-namespace:v0.3", json!([null, "other", "other"])),
        ("gcr.io/kpt-fn/set-namespace:v0.4", json!([null, "new", "new"])),
        ("set-namespace:v0.4", json!([null, "other", "other"])),
    ] {
        let got = rendered(&with_pairs(image, "namespace: new", NAMED));
        assert_eq!(
            json!([got[0]["metadata"]["name"], got[1]["metadata"]["namespace"]]),
            json!(["new", "new"])
        );
        assert_eq!(json!([0, 1, 2].map(|place| &got[3]["subjects"][place]["namespace"])), wanted, "{image}");
    }
}

#[test]
fn upsert_resource_replaces_a_namesake_and_adds_the_rest() {
    let scratch = package(
        "{image: 'upsert-resource:v0.2.0', configPath: list.yaml}",
        &(config_map("web") + "data:\n  a: x\n  b: x\n"),
    );
    let list = "\
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: new}}
- {apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}}
- {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {config.kubernetes.io/target-path: b/web.yaml}}}
";
    settle(scratch.write("list.yaml", list), "kweave render");
    assert_eq!(scratch.read("app.yaml"), config_map("web") + "data:\n  a: new\n");
    assert_eq!(
        scratch.data()["shop/secret_db.yaml"][0]["metadata"],
        json!({"name": "db", "namespace": "shop"})
    );
    assert_eq!(scratch.data()["b/web.yaml"][0]["metadata"], json!({"name": "web"}));
    assert_eq!(scratch.read("list.yaml"), list);
    refused(scratch.edit("list.yaml", "b/web", "../web"), "kweave render", &["list.yaml", "../web.yaml"]);
}

#[test]
fn removing_local_resources_spares_what_the_next_render_needs() {
    let local = |name| {
        config_map(name) + "  annotations: {config.kubernetes.io/local-config: 'true'}\ndata: {a: b}\n"
    };
    let mutators = "{image: set-labels, configPath: labels.yaml}, {image: remove-local-config-resources}";
    let scratch = package(mutators, &format!("{}---\n{}", config_map("web"), local("notes")));
    settle(
        scratch.write("labels.yaml", local("labels")).write("other.yaml", local("other")),
        "kweave render",
    );
    assert_eq!(Vec::from_iter(scratch.files().into_keys()), ["Kptfile", "app.yaml", "labels.yaml"]);
    assert_eq!(scratch.read("app.yaml"), config_map("web") + "  labels:\n    a: b\n");
}
