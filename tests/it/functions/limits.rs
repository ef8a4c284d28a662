//! Oversized input is refused or handled, within a cap on memory and time.

use super::{CALLS, MANIFESTS};
use crate::support::{Outcome, Scratch};

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

/// Each thread reserves address space, so their number is fixed.
pub fn capped(scratch: &Scratch, command: &str, input: &str) -> Outcome {
    scratch.pipe(&format!("ulimit -v 2000000; RAYON_NUM_THREADS=2 timeout 120 env {command}"), input)
}

fn all_refuse(settings: &str, input: &str, variable: &str) {
    for call in CALLS {
        let outcome = capped(&Scratch::new(), &format!("{settings} {call}"), input);
        assert_eq!(outcome.failure(&["the limit is", variable]).stdout, b"");
    }
}

fn nested(levels: usize) -> String {
    format!("{POD}spec: {}{{image: web}}{}\n", "{a: ".repeat(levels), "}".repeat(levels))
}

#[test]
fn aliases_that_multiply() {
    for level in ["[*aN, *aN, *aN, *aN]", "{x: {<<: *aN}, y: {<<: [*aN, *aN]}}"] {
        let define = |n: u32| format!("a{0}: &a{0} {1}\n", n + 1, level.replace('N', &n.to_string()));
        let levels: String = (0..40).map(define).collect();
        all_refuse("", &format!("{POD}a0: &a0 {{image: web}}\n{levels}"), "KWEAVE_MAX_ALIAS_RATIO");
    }
}

#[test]
fn deep_nesting() {
    all_refuse("", &nested(100_000), "KWEAVE_MAX_NESTING");
    all_refuse("", &format!("{POD}spec:\n{}x\n", "- ".repeat(100_000)), "KWEAVE_MAX_NESTING");
    for (settings, levels) in [("", 250), ("KWEAVE_MAX_NESTING=1000", 900)] {
        let output = capped(&Scratch::new(), &format!("{settings} {}", CALLS[0]), &nested(levels)).success();
        assert_eq!(output, nested(levels).replace("image: web", "image: web:2"));
    }
}

#[test]
fn input_size() {
    all_refuse("KWEAVE_MAX_INPUT_BYTES=100", MANIFESTS, "KWEAVE_MAX_INPUT_BYTES");
    let endless = "yes | KWEAVE_MAX_INPUT_BYTES=1000000 timeout 120 kweave-merge";
    Scratch::new().run(endless).failure(&["KWEAVE_MAX_INPUT_BYTES"]);
}

#[test]
fn a_huge_scalar() {
    let scalar = "x".repeat(8 << 20);
    let input = format!("{MANIFESTS}---\n{POD}spec: {{image: {scalar}}}\n");
    for call in CALLS {
        assert!(capped(&Scratch::new(), call, &input).success().contains(&scalar));
    }
}

#[test]
fn a_runaway_json_path() {
    for path in ["..*".repeat(12), format!(".spec{}", "['a','a','a','a']".repeat(30))] {
        let scratch = Scratch::new();
        let selector = format!("resourceSelector: {{allow: [{{groupKind: Pod, image: [\"${path}\"]}}]}}");
        scratch.write("skaffold.yaml", format!("apiVersion: skaffold/v3\nkind: Config\n{selector}\n"));
        let outcome = capped(&scratch, "kweave-images --config skaffold.yaml web=web:2", &nested(100));
        outcome.failure(&["Pod web", "KWEAVE_MAX_JSONPATH_NODES"]);
    }
}

#[test]
fn a_long_key_above_a_long_list_is_refused_in_little_memory() {
    let (key, items) = ("k".repeat(200_000), "a,".repeat(200_000));
    let site =
        format!("apiVersion: metadata.nephio.org/v1alpha1\nkind: Site\nspec:\n  ? {key}\n  : [{items}]\n");
    let scratch = Scratch::new();
    scratch.pipe("ulimit -d 2000000; kweave-metadata", site).failure(&["Site", "KWEAVE_MAX_METADATA_RATIO"]);
    let small = "{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, spec: {region: north}}";
    scratch.pipe("KWEAVE_MAX_INDEX_BYTES=15 kweave-metadata", small).failure(&["KWEAVE_MAX_INDEX_BYTES"]);
    scratch.pipe("KWEAVE_MAX_INDEX_BYTES=16 kweave-metadata", small).success();
}

#[test]
fn a_value_that_splits_among_setters_in_countless_ways() {
    let pattern: Vec<_> = (0..40).map(|number| format!("${{name{number}}}")).collect();
    let input = format!("{POD}spec: {} # kpt-set: {}\n", ["a"; 20_000].join("-"), pattern.join("-"));
    capped(&Scratch::new(), "kweave-setters name0=b", &input)
        .failure(&["Pod web", "KWEAVE_MAX_SETTER_STEPS"]);
}

#[test]
fn a_message_has_the_true_line_far_down_a_long_input() {
    let pod = |labels: &str| {
        format!(r#"{{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "web", "labels": {labels}}}}}"#)
    };
    let pods = |between: &str| [vec![pod("{}"); 4998], vec![pod("1"), pod("{}")]].concat().join(between);
    let list = format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{}\n]}}", pods(",\r\n"));
    for (input, line) in [(pods("\n---\n"), "line 9997:"), (list, "line 5000:")] {
        Scratch::new().pipe("kweave-labels a=b", input).failure(&[line, "labels must be a mapping"]);
    }
}
