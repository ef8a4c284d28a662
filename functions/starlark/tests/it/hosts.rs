//! Under real kpt, as Porch calls a function, and against real kustomize.

use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, WEB, data, has_tool, run, starlark_run};

const KPTFILE: &str = "\
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
pipeline:
  mutators:
  - exec: kweave-starlark --stand-in v0.4.3
    configPath: run.yaml
";

#[test]
fn kpt_renders_edits_moves_and_copies() {
    if !has_tool("kpt") {
        return;
    }
    let script = r#"
load("encoding/json.star", "json")
items = ctx.resource_list["items"]
def move(item, file):
  for key in ["internal.config.kubernetes.io/path", "config.kubernetes.io/path"]:
    item["metadata"]["annotations"][key] = file
named = {item["metadata"]["name"]: item for item in items}
named["web"]["spec"]["replicas"] = 3
move(named["old"], "moved.yaml")
if "copy" not in named:
  copy = json.decode(json.encode(named["web"]))
  copy["metadata"]["name"] = "copy"
  move(copy, "copy.yaml")
  items.insert(0, copy)
"#;
    let old = WEB.replace("web", "old");
    let scratch = Scratch::with(&[
        ("Kptfile", KPTFILE),
        ("run.yaml", &starlark_run(script)),
        ("web.yaml", WEB),
        ("old.yaml", &old),
    ]);
    for _ in 0..2 {
        scratch.run("kpt fn render --allow-exec; test ! -e old.yaml").success();
        assert_eq!(scratch.read("web.yaml"), WEB.replace("replicas: 1", "replicas: 3"));
        assert_eq!(scratch.read("moved.yaml"), old);
        assert_eq!(data(&scratch.read("copy.yaml")), data(&scratch.read("web.yaml").replace("web", "copy")));
    }
}

#[test]
fn kpt_shows_a_failure_and_writes_nothing() {
    if !has_tool("kpt") {
        return;
    }
    let scratch = Scratch::with(&[("web.yaml", WEB)]);
    let script = r#"ctx.resource_list["items"].clear(); fail("not today")"#;
    scratch
        .run(&format!("kpt fn eval --exec kweave-starlark -- source='{script}'"))
        .refusal(&["fail: not today"]);
    assert_eq!(scratch.read("web.yaml"), WEB);
}

/// With no arguments, and a package whose root is `/`.
fn as_porch_calls(script: &str) -> (Value, Outcome) {
    let annotations = json!({
        "internal.config.kubernetes.io/package-path": "/",
        "internal.config.kubernetes.io/path": "web.yaml",
        "internal.config.kubernetes.io/index": "0",
    });
    let item = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "annotations": annotations}});
    let list = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": [item],
        "functionConfig": {"apiVersion": "v1", "kind": "ConfigMap", "data": {"source": script}},
    });
    (item, Scratch::with(&[("list", &serde_yaml::to_string(&list).unwrap())]).run("kweave-starlark < list"))
}

#[test]
fn porch_gets_its_annotations_back_and_a_failure_in_both_places() {
    let (mut item, outcome) =
        as_porch_calls(r#"ctx.resource_list["items"][0]["spec"] = {"type": "NodePort"}"#);
    item["spec"] = json!({"type": "NodePort"});
    assert_eq!(serde_yaml::from_str::<Value>(&outcome.success()).unwrap()["items"], json!([item]));

    let (item, outcome) = as_porch_calls(r#"ctx.resource_list["items"].clear(); fail("not today")"#);
    let list: Value = serde_yaml::from_str(&outcome.stdout).unwrap();
    assert_eq!((outcome.code, &list["items"]), (Some(1), &json!([item])));
    assert_eq!(list["results"][0]["severity"], "error");
    let message = list["results"][0]["message"].as_str().unwrap();
    assert!(message.contains("not today") && outcome.stderr.contains(message), "{}", outcome.stderr);
}

fn text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 32] = [
        "a",
        "B",
        "word",
        "a few more words ",
        "and a good many more of them ",
        " ",
        "  ",
        "\n",
        "\t",
        ": ",
        " #",
        "'",
        "\"",
        "\\",
        "-",
        "?",
        ":",
        "{",
        "*",
        "é",
        "😀",
        "1",
        "0",
        ".",
        "e3",
        "yes",
        "null",
        "2024-01-02",
        "12:30",
        "_",
        "---",
        "/",
    ];
    let count = if random.bool() { random.usize(..3) } else { random.usize(..30) };
    let is_tame = random.bool();
    let pieces = (0..count).map(|_| PIECES[random.usize(..PIECES.len())]);
    pieces.filter(|piece| !is_tame || !["\n", "\t", "😀"].contains(piece)).collect()
}

fn value(random: &mut fastrand::Rng, depth: usize) -> Value {
    match random.usize(..if depth < 4 { 8 } else { 5 }) {
        0 => json!(random.i32(-5..5000)),
        1..5 => text(random).into(),
        5 => (0..random.usize(..4)).map(|_| value(random, depth + 1)).collect(),
        _ => (0..random.usize(..4)).map(|_| (text(random), value(random, depth + 1))).collect(),
    }
}

/// `kustomize build` writes with go-yaml 2, as the catalog's `yaml.dumps` does.
#[test]
fn dumps_gives_the_text_of_go_yaml() {
    if !has_tool("kustomize") {
        return;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let resource = |number| {
        let metadata = json!({"name": format!("n{number:03}")});
        format!(
            "---\n{}\n",
            json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata, "spec": value(&mut random, 0)})
        )
    };
    let input: String = (0..300).map(resource).collect();
    let scratch = Scratch::with(&[("all.yaml", &input), ("kustomization.yaml", "resources: [all.yaml]")]);
    let wanted = scratch.run("kustomize build").success();
    let script = "load('encoding/yaml.star', 'yaml')\nprint('---\\n'.join([yaml.dumps(r) for r in ctx.resource_list['items']]))";
    let dumped = run(script, &input).stderr;
    for (dumped, wanted) in dumped.split("\n---\n").zip(wanted.split("\n---\n")) {
        assert_eq!(dumped.trim_end(), wanted.trim_end());
    }
    assert_eq!(dumped, wanted + "\n");
}
