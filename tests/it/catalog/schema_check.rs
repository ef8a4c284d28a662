//! The stand-ins for `kubeconform` and `kubeval`.

use super::{config_map, package, refused, settle};
use crate::support::Scratch;

const IMAGES: [&str; 2] = ["kubeconform:latest", "gcr.io/kpt-fn/kubeval:v0.3"];
const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  priority: 1
  containers: [{name: web, image: 'web:1', resources: {limits: {cpu: 1}}}]
";

fn checking(image: &str, pairs: &str, resources: &str) -> Scratch {
    package(&format!("{{image: '{image}', configMap: {{{pairs}}}}}"), resources)
}

#[test]
fn a_wrong_type_and_a_missing_field_fail_and_an_unknown_field_only_if_strict() {
    let misspelt = POD.replace("priority", "priorty");
    for image in IMAGES {
        for (pairs, resources, words) in [
            ("", POD.replace("priority: 1", "priority: high"), "spec.priority: expected a whole number"),
            ("", POD.replace("name: web, image", "image"), "the field \"name\" is missing"),
            ("strict: 'true'", misspelt.clone(), "unknown field \"priorty\""),
        ] {
            refused(&checking(image, pairs, &resources), "kweave render", &["app.yaml:", words]);
        }
        for pairs in ["", "strict: 'false'", "strict: 'true', skip_kinds: 'Job,Pod'"] {
            let scratch = checking(image, pairs, &misspelt);
            assert!(!settle(&scratch, "kweave render").contains("priorty"));
            assert_eq!(scratch.read("app.yaml"), misspelt);
        }
    }
}

#[test]
fn a_value_that_only_the_server_would_refuse_is_a_warning() {
    let resources = POD.replace("cpu: 1", "cpu: CPU").replace("{name: web}", "{name: MY_NAME}");
    let messages = settle(&checking(IMAGES[0], "strict: 'true'", &resources), "kweave render");
    for value in ["\"CPU\"", "\"MY_NAME\""] {
        assert!(
            messages.lines().any(|line| line.starts_with("warning") && line.contains(value)),
            "{messages}"
        );
    }
}

#[test]
fn only_kubeval_fails_for_a_kind_that_its_image_does_not_know() {
    let [kubeconform, kubeval] = IMAGES;
    let of_group = |group: &str| format!("apiVersion: {group}/v1\nkind: Widget\nmetadata: {{name: a}}\n");
    let (custom, words) = (of_group("example.com"), "there is no schema for its kind");
    refused(&checking(kubeval, "", &custom), "kweave render", &[words]);
    for (image, pairs, resources, warns) in [
        (kubeconform, "", &custom, true),
        (kubeval, "", &of_group("iam.cnrm.cloud.google.com"), true),
        (kubeval, "ignore_missing_schemas: 'true'", &custom, false),
        (kubeval, "skip_kinds: Widget", &custom, false),
    ] {
        let messages = settle(&checking(image, pairs, resources), "kweave render");
        assert_eq!(messages.contains(words), warns, "{image} {pairs}: {messages}");
    }
}

#[test]
fn a_setting_that_cannot_be_followed_is_an_error() {
    for (pairs, words) in [
        ("schema_location: 'file:///schemas'", "call kweave-validate with schemas=DIR"),
        ("additional_schema_locations: 'https://example.com'", "needs a network or a mount"),
        ("strict: 'yes'", "strict must be true or false"),
    ] {
        refused(&checking(IMAGES[0], pairs, &config_map("web")), "kweave render", &[words]);
    }
}
