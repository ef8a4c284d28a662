//! The protocol: ResourceLists, results, exit codes and pipes.

use serde_json::{Value, json};

use super::{CALLS, MANIFESTS};
use crate::support::{Scratch, data};

const PATH: &str = "internal.config.kubernetes.io/path";

fn pod(name: &str, image: &str) -> Value {
    let annotations = json!({PATH: "pods.yaml", "internal.config.kubernetes.io/index": "1"});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"containers": [{"image": image}]},
    })
}

fn list(items: Vec<Value>, config: Value) -> Value {
    let config = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": config});
    json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items, "functionConfig": config})
}

/// The exit code and the list that comes back, which must be the same for YAML and for JSON.
#[track_caller]
fn call(command: &str, list: &Value) -> (i32, Value) {
    let scratch = Scratch::new();
    let from_json = scratch.pipe(command, serde_json::to_string_pretty(list).unwrap());
    let from_yaml = scratch.pipe(command, serde_yaml::to_string(list).unwrap());
    let output: Value = serde_json::from_slice(&from_json.stdout).expect(&from_json.stderr);
    assert_eq!(data(str::from_utf8(&from_yaml.stdout).unwrap())[0], output);
    assert_eq!(from_yaml.code, from_json.code);
    (from_json.code.unwrap(), output)
}

#[test]
fn an_edit_is_a_result_in_both_versions() {
    for version in ["config.kubernetes.io/v1", "config.kubernetes.io/v1alpha1"] {
        let mut input = list(vec![pod("a", "web:1")], json!({"web": "web:2"}));
        input["apiVersion"] = version.into();
        let mut wanted = input.clone();
        wanted["items"][0] = pod("a", "web:2");
        wanted["results"] = json!([{
            "message": "set to \"web:2\"",
            "severity": "info",
            "resourceRef": {"apiVersion": "v1", "kind": "Pod", "name": "a"},
            "field": {"path": "spec.containers[0].image", "currentValue": "web:1", "proposedValue": "web:2"},
            "file": {"path": "pods.yaml", "index": 1},
        }]);
        assert_eq!(call("kweave-images", &input), (0, wanted.clone()));
        assert_eq!(call("kweave-images", &wanted), (0, wanted));
    }
}

#[test]
fn values_in_results_are_strings() {
    let mut item = pod("123", "web");
    item["metadata"]["labels"] = json!({"version": 1});
    let (_, output) = call("kweave-labels", &list(vec![item], json!({"version": true})));
    let field = json!({"path": "metadata.labels.version", "currentValue": "1", "proposedValue": "true"});
    assert_eq!(output["results"][0]["field"], field);
    assert_eq!(output["results"][0]["resourceRef"]["name"], "123");
}

#[test]
fn results_are_capped_with_the_gravest_first() {
    let items = (0..300).map(|number| pod(&format!("p{number}"), "web:1")).collect();
    let (code, output) = call("kweave-images", &list(items, json!({"web": "web:2", "absent": "absent:2"})));
    let results = output["results"].as_array().unwrap();
    assert_eq!((code, results.len()), (0, 251));
    assert_eq!(results[0]["severity"], "warning");
    assert_eq!(results[250]["message"], "51 more results are left out");
    assert_eq!(output["items"][299], pod("p299", "web:2"));
}

#[test]
fn a_failure_gives_the_original_items_and_every_error() {
    let mut items = vec![pod("good", "web"), pod("bad", "web"), pod("worse", "web")];
    items[1]["metadata"]["labels"] = json!(["a"]);
    items[2]["metadata"]["labels"] = json!("a");
    let input = list(items, json!({"team": "shop"}));
    let (code, output) = call("kweave-labels", &input);
    assert_eq!((code, &output["items"]), (1, &input["items"]));
    let results = output["results"].as_array().unwrap().iter();
    let told: Vec<_> =
        results.map(|result| json!([result["severity"], result["resourceRef"]["name"]])).collect();
    assert_eq!(told, [json!(["error", "bad"]), json!(["error", "worse"])]);
}

#[test]
fn a_bad_config_gives_the_original_items() {
    let input = list(vec![pod("a", "web")], json!({"strict": "perhaps"}));
    for command in CALLS {
        let (code, output) = call(command, &input);
        assert_eq!((code, &output["items"]), (1, &input["items"]));
        let message = "strict: expected true or false, found \"perhaps\"";
        assert_eq!(output["results"], json!([{"message": message, "severity": "error"}]));
    }
}

#[test]
fn a_config_file_takes_the_place_of_the_function_config() {
    let scratch = Scratch::new();
    scratch.write("config.yaml", "{apiVersion: v1, kind: ConfigMap, data: {file: x}}");
    let input = list(vec![pod("a", "web")], json!({"list": "x"}));
    let output = scratch.pipe("kweave-labels --config config.yaml pair=x", input.to_string()).success();
    assert_eq!(data(&output)[0]["items"][0]["metadata"]["labels"], json!({"file": "x", "pair": "x"}));
}

#[test]
fn an_empty_list_can_gain_an_item() {
    let (code, output) = call("kweave-metadata", &list(vec![], json!({"path": "./meta/index.yaml"})));
    let annotations = &output["items"][0]["metadata"]["annotations"];
    assert_eq!(code, 0);
    assert_eq!([&annotations[PATH], &annotations["config.kubernetes.io/path"]], ["meta/index.yaml"; 2]);
}

#[test]
fn sources_merge_as_references_then_directory_then_inline() {
    let source = |name: &str, file: Option<&str>, data: Value| {
        let mut annotations = json!({"nephio.org/rename": "c", "nephio.org/merge": "Override"});
        file.inspect(|&file| annotations[PATH] = file.into());
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": annotations}, "data": data})
    };
    let items = vec![
        source("second", Some("over/a.yaml"), json!({"b": "directory", "c": "directory"})),
        source("first", Some("z.yaml"), json!({"a": "reference", "b": "reference"})),
        source("unused", Some("overflow/a.yaml"), json!({"d": "unused"})),
    ];
    let mut input = list(items, Value::Null);
    input["functionConfig"] = json!({"apiVersion": "fn.kweave.dev/v1alpha1", "kind": "Merge", "spec": {
        "resources": [source("third", None, json!({"c": "inline"}))],
        "from": "./over/",
        "merge": [{"kind": "ConfigMap", "name": "first"}],
        "into": "base",
    }});
    let (_, output) = call("kweave-merge", &input);
    let items = output["items"].as_array().unwrap();
    let is_local =
        |item: &Value| item["metadata"]["annotations"]["config.kubernetes.io/local-config"] == "true";
    assert_eq!(items.iter().map(is_local).collect::<Vec<_>>(), [true, true, false, false]);
    assert_eq!(items[3]["data"], json!({"a": "reference", "b": "directory", "c": "inline"}));
    assert_eq!(items[3]["metadata"]["annotations"][PATH], "base/configmap_c.yaml");
    assert_eq!(call("kweave-merge", &output), (0, output));
}

#[test]
fn what_a_fleet_generates_is_left_alone() {
    let in_file = |mut item: Value, file: &str| {
        item["metadata"]["annotations"][PATH] = file.into();
        item
    };
    let placed = json!({"annotations": {"fn.kweave.dev/placement": "a"}});
    let items = vec![
        in_file(pod("template", "web"), "templates/web/pod.yaml"),
        in_file(pod("placed", "web"), "deployments/lab/web/pod.yaml"),
        in_file(pod("scheduled", "web"), "clusters/lab/pod.yaml"),
        in_file(json!({"apiVersion": "fn.kweave.dev/v1alpha1", "kind": "Fleet"}), "fleet.yaml"),
        in_file(
            json!({"apiVersion": "deployment.nephio.org/v1alpha1", "kind": "Deployment", "metadata": placed}),
            "deployments/lab/web/deployment.yaml",
        ),
    ];
    for command in &CALLS[..2] {
        let (_, output) = call(command, &list(items.clone(), Value::Null));
        assert_ne!(output["items"][0], items[0]);
        assert_eq!(output["items"].as_array().unwrap()[1..], items[1..]);
    }
}

#[test]
fn wrong_arguments_exit_with_2() {
    for command in CALLS {
        for argument in ["--no-such-flag", "pod.yaml"] {
            let outcome =
                Scratch::new().pipe(&format!("{command} {argument}"), MANIFESTS).mentioning(&[argument]);
            assert_eq!((outcome.code, outcome.stdout), (Some(2), vec![]));
        }
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let script = "(kweave-labels team=shop; echo $? >&2) | head -c 10";
    let outcome = Scratch::new().pipe(script, format!("{MANIFESTS}---\n").repeat(2000));
    assert_eq!(outcome.stderr, "0\n");
}
