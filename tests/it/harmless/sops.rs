//! SOPS signs a file's plain fields too, so any edit would lock its owner out.

use super::kptfile;
use crate::support::{Scratch, has_tools};

const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: example\n";
const DECRYPT: &str = "SOPS_AGE_KEY_FILE=key.txt sops decrypt";

fn encrypted() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("app/secret.yaml", SECRET).run("age-keygen -o key.txt").success();
    let encrypt = "sops encrypt --in-place --age $(age-keygen -y key.txt) --encrypted-regex '^stringData$'";
    scratch.run(&format!("{encrypt} app/secret.yaml")).success();
    scratch
}

#[test]
fn every_kind_of_edit_leaves_it_alone_and_says_so() {
    if !has_tools(&["sops", "age-keygen", "yq"]) {
        return;
    }
    let scratch = encrypted();
    let original = scratch.read("app/secret.yaml");
    let source = |strategy| {
        SECRET.replace("name: db", &format!("name: db\n  annotations: {{nephio.org/merge: {strategy}}}"))
    };
    let program = r#"mutators: [{exec: "yq '.items[].metadata.labels.team = \"shop\"'"}]"#;
    let runs = [
        (None, "kweave eval labels app team=shop allKinds=true"),
        (None, "kweave eval annotations app note=x"),
        (Some(("app/source.yaml", source("Override"))), "kweave eval merge app"),
        (Some(("app/source.yaml", source("Replace"))), "kweave eval merge app"),
        (Some(("app/Kptfile", kptfile(program))), "kweave render app --allow-exec"),
    ];
    for (file, command) in runs {
        if let Some((path, text)) = file {
            scratch.write(path, text);
        }
        scratch.run(command).mentioning(&["secret.yaml", "SOPS"]).success();
        assert_eq!(scratch.read("app/secret.yaml"), original, "{command}");
    }
    scratch.run(&format!("{DECRYPT} app/secret.yaml")).success();

    let stream = format!("{original}---\n{}", super::service("web"));
    let piped =
        scratch.pipe("kweave-labels team=shop allKinds=true", &stream).mentioning(&["SOPS"]).success();
    assert_eq!(piped, stream + "  labels:\n    team: shop\n");
    scratch.pipe("kweave-annotations note=x strict=true", &original).failure(&["Secret db", "SOPS"]);
}

#[test]
fn it_still_decrypts_after_kpt_has_run_a_function() {
    if !has_tools(&["sops", "age-keygen", "kpt"]) {
        return;
    }
    let scratch = encrypted();
    scratch.run("kpt fn eval app --exec kweave-labels -- team=shop allKinds=true").success();
    assert!(scratch.run(&format!("{DECRYPT} app/secret.yaml")).success().contains("password: example"));
}
