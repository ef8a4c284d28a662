//! Each kind of file that people give the command is refused, by name and in little memory, once it is past a limit.

use crate::fleet::builder::{Fleet, config_map};
use crate::functions::limits::capped;
use crate::support::{Scratch, has_tools};

const HEAD: &str =
    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: large}\n";

fn nested() -> String {
    format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))
}

/// The file takes no room on the disk, and is larger than the cap on memory.
fn refuses_huge(scratch: &Scratch, file: &str, command: &str) {
    scratch.write(file, "");
    std::fs::File::options().write(true).open(scratch.path(file)).unwrap().set_len(3 << 30).unwrap();
    capped(scratch, command, "").failure(&[file, "too large: the limit is"]);
}

fn refuses_yaml(scratch: &Scratch, file: &str, command: &str) {
    let aliases: String = (0..40).map(|n| format!("a{0}: &a{0} [*a{n}, *a{n}, *a{n}]\n", n + 1)).collect();
    for (body, variable) in [
        (format!("a0: &a0 x\n{aliases}"), "KWEAVE_MAX_ALIAS_RATIO"),
        (format!("a: {}\n", nested()), "KWEAVE_MAX_NESTING"),
    ] {
        scratch.write(file, format!("{HEAD}{body}"));
        capped(scratch, command, "").failure(&[file, variable]);
    }
    refuses_huge(scratch, file, command);
}

#[test]
fn an_override_and_an_approval() {
    refuses_yaml(&Fleet::simple(""), "overrides/a/p-app/large.yaml", "kweave render");
    if has_tools(&["git"]) {
        let fleet = Fleet::simple("");
        fleet.start_git();
        fleet.run("kweave ship --init").success();
        refuses_yaml(&fleet, "approvals/large.yaml", "kweave ship --diff");
    }
}

#[test]
fn a_policy_a_schema_and_a_baseline() {
    let scratch = Scratch::new();
    let widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n---\n";
    scratch.write("app/all.yaml", widget.to_owned() + &config_map("a", "", ""));
    refuses_yaml(&scratch, "policy/large.yaml", "kweave validate app --policy policy");
    refuses_yaml(&scratch, "crds/large.yaml", "kweave validate app --schemas crds");

    let (schema, with_schemas) = ("schemas/widget_v1.json", "kweave validate app --schemas schemas");
    scratch.write(schema, format!(r#"{{"enum": {}}}"#, nested()));
    capped(&scratch, with_schemas, "").failure(&[schema, "limit"]);
    refuses_huge(&scratch, schema, with_schemas);

    let with_baseline = "kweave validate app --baseline known.json";
    scratch.write("known.json", format!(r#"{{"version": 1, "findings": {}}}"#, nested()));
    capped(&scratch, with_baseline, "").failure(&["cannot read the baseline known.json"]);
    refuses_huge(&scratch, "known.json", with_baseline);
}

#[test]
fn a_layout() {
    let (scratch, copy) = (Scratch::new(), "kweave images copy --from-layout from --to oci:to");
    scratch.write("from/oci-layout", r#"{"imageLayoutVersion": "1.0.0"}"#);
    scratch
        .write("from/index.json", format!(r#"{{"schemaVersion": 2, "manifests": [{{"a": {}}}]}}"#, nested()));
    capped(&scratch, copy, "").failure(&["from/index.json", "other than a manifest"]);
    refuses_huge(&scratch, "from/index.json", copy);

    let (hash, name) = ("a".repeat(64), r#"{"org.opencontainers.image.ref.name": "example.com/web:1"}"#);
    let entry =
        format!(r#"{{"mediaType": "a", "size": 1, "digest": "sha256:{hash}", "annotations": {name}}}"#);
    scratch.write("from/index.json", format!(r#"{{"schemaVersion": 2, "manifests": [{entry}]}}"#));
    refuses_huge(&scratch, &format!("from/blobs/sha256/{hash}"), copy);
}
