//! kpt's ways of calling a function and of hearing from it, and functions that cannot run.

use serde_json::json;

use super::{config_map, kptfile, package, refused, settle};
use crate::support::Scratch;

#[test]
fn eval_runs_an_image_on_the_chosen_resources() {
    let scratch = Scratch::new();
    scratch.write("app/a.yaml", config_map("a")).write("app/b.yaml", config_map("b"));
    settle(
        &scratch,
        "kweave eval app -i set-labels --tag '~0.2' --match-kind ConfigMap --exclude-name b -- team=shop",
    );
    assert_eq!(scratch.read("app/a.yaml"), config_map("a") + "  labels:\n    team: shop\n");
    assert_eq!(scratch.read("app/b.yaml"), config_map("b"));
    refused(&scratch, "kweave eval -i set-labels team=a team=b", &["team is given twice"]);
    refused(&scratch, "kweave eval -i set-labels --fn-config app/b.yaml team=a", &["keep one"]);
    refused(
        &scratch,
        "KRM_FN_RUNTIME=absent kweave eval -i example.com/fn:1",
        &["example.com/fn:1", "\"absent\""],
    );
}

#[test]
fn eval_runs_a_program_from_the_working_directory() {
    let scratch = Scratch::new();
    scratch
        .write("app/a.yaml", config_map("old"))
        .write("fn.sh", "tee input.txt | sed 's/name: old/name: new/'");
    scratch.run("kweave eval --exec 'sh ./fn.sh' app colour=red").success();
    assert_eq!(scratch.read("app/a.yaml"), config_map("old").replace("name: old", "name: new"));
    assert!(scratch.read("input.txt").contains("colour: red"));
}

#[test]
fn the_results_of_each_function_are_written_also_after_a_failure() {
    let mutators = "{image: 'set-labels:v0.2.1', configMap: {team: shop}}, {exec: kweave-namespace, configMap: {namespace: shop}}";
    let scratch = package(mutators, &config_map("web"));
    let results = || scratch.data()["out/results.yaml"][0].clone();
    scratch.run("kweave render --results-dir out").success();
    let first = results();
    assert_eq!(json!([first["kind"], first["exitCode"]]), json!(["FunctionResultList", 0]));
    assert_eq!(first["items"][0]["image"], "ghcr.io/kptdev/krm-functions-catalog/set-labels:v0.2.1");
    assert_eq!(first["items"][1]["exec"], "kweave-namespace");
    assert_eq!(
        first["items"][1]["results"][0]["field"],
        json!({"path": "metadata.namespace", "proposedValue": "shop"})
    );
    assert_eq!(first["items"][1]["results"][0]["file"]["path"], "app.yaml");
    scratch.run("kweave render --check --results-dir out").success();

    scratch.edit("Kptfile", "namespace: shop", "namespace: Shop");
    scratch.run("kweave render --results-dir out").failure(&["\"Shop\""]);
    let failed = results();
    assert_eq!(
        json!([failed["exitCode"], failed["items"][0]["exitCode"], failed["items"][1]["exitCode"]]),
        json!([1, 0, 1])
    );
    assert_eq!(failed["items"][1]["results"][0]["severity"], "error");
}

#[test]
fn a_render_names_every_function_that_cannot_run_before_it_runs_any() {
    let scratch = package(
        "{exec: touch ran}, {image: example.com/first:v1}, {image: example.com/second:v1}",
        &config_map("web"),
    );
    scratch.write("sub/Kptfile", kptfile("{image: example.com/third:v1}"));
    let images = ["example.com/first", "example.com/second", "sub/Kptfile:5", "example.com/third"];
    scratch.run("kweave render").failure(&images).mentioning(&["touch ran", "--allow-exec"]);
    scratch
        .run("KRM_FN_RUNTIME=absent kweave render --allow-exec")
        .failure(&images)
        .mentioning(&["not on the PATH"]);
    assert!(!scratch.path("ran").exists());
}
