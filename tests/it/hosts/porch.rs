//! Porch's contract with a function. Porch needs a cluster, so these tests make its calls themselves:
//! no arguments, and a package whose root is `/`.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, data, project};

const PATH: &str = "internal.config.kubernetes.io/path";
const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";
const MESSAGE_BYTES: usize = 6 << 20;

/// Porch's type for a result. Any other type in one of its fields fails the whole render.
#[derive(Debug, Deserialize)]
struct ResultItem {
    message: String,
    severity: String,
    field: Option<Field>,
    file: Option<File>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    path: String,
    current_value: Option<String>,
    proposed_value: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct File {
    path: String,
    index: Option<u32>,
}

/// The resources of a file, as the items that Porch makes of them.
fn file(package: &str, path: &str, text: &str) -> Vec<Value> {
    let mut items = data(text);
    for (index, item) in items.iter_mut().enumerate() {
        let annotations = &mut item["metadata"]["annotations"];
        annotations[PACKAGE_PATH] = package.into();
        for prefix in ["internal.", ""] {
            annotations[format!("{prefix}config.kubernetes.io/path")] = path.into();
            annotations[format!("{prefix}config.kubernetes.io/index")] = index.to_string().into();
        }
    }
    items
}

fn call(function: &str, config: Value, items: &[Value]) -> Outcome {
    Scratch::new().pipe(&format!("kweave-{function}"), request(config, items))
}

/// A `config` without a kind is a ConfigMap's data.
fn request(mut config: Value, items: &[Value]) -> String {
    if config.get("kind").is_none() {
        config =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "input"}, "data": config});
    }
    let list = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": items,
        "functionConfig": config,
    });
    serde_yaml::to_string(&list).unwrap()
}

fn parse(output: &str) -> (Vec<Value>, Vec<ResultItem>) {
    let list = data(output).remove(0);
    let results = list.get("results").map(|results| Vec::deserialize(results).unwrap());
    (Vec::deserialize(&list["items"]).unwrap(), results.unwrap_or_default())
}

fn services(count: usize, rest: &str) -> Vec<Value> {
    let service =
        |number| format!("{{apiVersion: v1, kind: Service, metadata: {{name: s{number}{rest}}}}}\n");
    file("/", "services.yaml", &(0..count).map(service).collect::<Vec<_>>().join("---\n"))
}

fn kptfile(gates: &[&str]) -> Vec<Value> {
    let gates: Vec<_> = gates.iter().map(|gate| json!({"conditionType": gate})).collect();
    let kptfile = json!({
        "apiVersion": "kpt.dev/v1",
        "kind": "Kptfile",
        "metadata": {"name": "edge"},
        "info": {"readinessGates": gates},
        "status": {"conditions": [{"type": "example.com/Reviewed", "status": "False"}]},
    });
    file("/", "Kptfile", &kptfile.to_string())
}

#[test]
fn packages_are_named_from_the_root() {
    let site = |region| {
        format!(
            "{{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, metadata: {{name: metadata}}, \
             spec: {{region: {region}}}}}"
        )
    };
    let child = file("/child", "Kptfile", "{apiVersion: kpt.dev/v1, kind: Kptfile, metadata: {name: child}}");
    let items = [
        kptfile(&[]),
        file("/", "site.yaml", &site("east")),
        child,
        file("/child", "site.yaml", &site("west")),
    ];
    let (output, _) = parse(&call("metadata", json!({}), &items.concat()).success());
    let (index, others) = output.split_last().unwrap();
    assert_eq!(others, items.concat());
    assert_eq!(index["packages"], json!({".": {"Site.region": "east"}, "child": {"Site.region": "west"}}));
    assert_eq!(index["metadata"]["annotations"][PATH], "metadata-index.yaml");
}

#[test]
fn values_in_results_are_strings() {
    let items = services(1, ", labels: {version: '1.10'}");
    let (_, results) = parse(&call("labels", json!({"version": "true"}), &items).success());
    let [result] = &results[..] else { panic!("{results:?}") };
    let (current_value, proposed_value) = (Some("1.10".into()), Some("true".into()));
    assert_eq!(
        result.field,
        Some(Field { path: "metadata.labels.version".into(), current_value, proposed_value })
    );
    assert_eq!(result.file, Some(File { path: "services.yaml".into(), index: Some(0) }));
}

#[test]
fn each_editor_keeps_porchs_annotations_and_caps_its_results() {
    let replacements = json!({
        "apiVersion": "fn.kpt.dev/v1alpha1",
        "kind": "ApplyReplacements",
        "replacements": [{"sourceValue": "2", "targets": [{"select": {}, "fieldPaths": ["metadata.generation"]}]}],
    });
    for (function, config, pointer, value) in [
        ("annotations", json!({"note": "true"}), "/metadata/annotations/note", json!("true")),
        ("namespace", json!({"namespace": "shop"}), "/metadata/namespace", json!("shop")),
        ("replacements", replacements, "/metadata/generation", json!(2)),
        ("setters", json!({"number": "2"}), "/metadata/generation", json!(2)),
    ] {
        let mut items = services(300, ", namespace: old, generation: 1, annotations: {note: old}");
        let marked = request(config, &items).replace("generation: 1", "generation: 1 # kpt-set: ${number}");
        let (output, results) = parse(&Scratch::new().pipe(&format!("kweave-{function}"), marked).success());
        for item in &mut items {
            *item.pointer_mut(pointer).unwrap() = value.clone();
        }
        assert_eq!(output, items, "{function}");
        assert_eq!(results.len(), 251, "{function}");
        assert_eq!(
            results[0].file,
            Some(File { path: "services.yaml".into(), index: Some(0) }),
            "{function}"
        );
    }
}

#[test]
fn the_validator_gives_its_items_back_and_caps_its_errors() {
    let items = services(300, ", lables: {}");
    let outcome = call("validate", json!({}), &items).failure(&["lables", " more"]);
    let (output, results) = parse(&String::from_utf8(outcome.stdout).unwrap());
    assert_eq!(output, items);
    assert_eq!(results.len(), 251);
    assert_eq!(results[0].file, Some(File { path: "services.yaml".into(), index: Some(0) }));
}

#[test]
fn results_are_capped_with_a_count_of_the_rest() {
    let (output, results) = parse(&call("labels", json!({"team": "shop"}), &services(2000, "")).success());
    assert!(output.iter().all(|item| item["metadata"]["labels"]["team"] == "shop"));
    let (last, shown) = results.split_last().unwrap();
    assert_eq!(shown.len(), 250);
    assert!(last.message.starts_with("1750 more"), "{last:?}");
}

/// It travels in the same message as the results.
#[test]
fn standard_error_is_capped_too() {
    let outcome = call("labels", json!({"team": "shop"}), &services(2000, ", labels: 3"));
    assert_eq!(outcome.failure(&["1750 more"]).stderr.lines().count(), 251);
}

#[test]
fn long_values_are_cut_short_in_results() {
    let items = services(250, &format!(", labels: {{team: {}}}", "x".repeat(15_000)));
    let outcome = call("labels", json!({"team": "shop"}), &items);
    // The old values have left the items, so what remains of them is in the results.
    assert!(outcome.stdout.len() + outcome.stderr.len() < MESSAGE_BYTES / 4);
    outcome.success();
}

/// Porch's executable runner discards standard output on failure, and its pod runner parses it.
#[test]
fn every_function_reports_a_failure_in_both_places() {
    for entry in project().join("functions").read_dir().unwrap() {
        let function = &entry.unwrap().file_name().into_string().unwrap();
        // It is a package of its own, with its own test of this.
        if function == "starlark" {
            continue;
        }
        let items = services(2, "");
        let outcome = call(function, json!({"strict": "perhaps"}), &items).failure(&["strict"]);
        let (output, results) = parse(&String::from_utf8(outcome.stdout).unwrap());
        assert_eq!(output, items, "{function}");
        let is_shown =
            |result: &ResultItem| result.severity == "error" && outcome.stderr.contains(&result.message);
        assert!(!results.is_empty() && results.iter().all(is_shown), "{function}: {results:?}");
    }
}

/// One deployment, which waits for an outside preparer and then for a person.
fn waiting_fleet(gates: &[&str]) -> Vec<Value> {
    let fleet = "
        apiVersion: fn.kweave.dev/v1alpha1
        kind: Fleet
        metadata: {name: edge}
        spec:
          autoApprove: false
          plugins: [{name: addresses, triggers: [{apiVersion: example.com/v1, kind: Claim}]}]";
    let site = "{apiVersion: metadata.nephio.org/v1alpha1, kind: Site, metadata: {name: metadata}}";
    let topology = "\
--- {apiVersion: topology.nephio.org/v1alpha1, kind: Template, metadata: {name: app}, spec: {templateId: app}}
--- {apiVersion: topology.nephio.org/v1alpha1, kind: Site, metadata: {name: lab}, spec: {siteId: lab}}
--- {apiVersion: topology.nephio.org/v1alpha1, kind: Placement, metadata: {name: edge},
     spec: {templates: [{template: app, sites: [lab]}]}}";
    let files = [
        kptfile(gates),
        file("/", "fleet.yaml", fleet),
        file("/", "sites/lab/site.yaml", site),
        file(
            "/",
            "templates/app/claim.yaml",
            "{apiVersion: example.com/v1, kind: Claim, metadata: {name: ip}}",
        ),
        file("/", "topologies/edge/placement.yaml", topology),
    ];
    files.concat()
}

/// Runs `kweave-prepare` in place, and gives each of the Kptfile's conditions as `type=status`.
fn prepare(items: &mut Vec<Value>) -> Vec<String> {
    (*items, _) = parse(&call("prepare", json!({}), items).success());
    for item in items.iter_mut() {
        item["metadata"]["annotations"][PACKAGE_PATH] = "/".into();
    }
    let kptfile = items.iter().find(|item| item["kind"] == "Kptfile").unwrap();
    let describe = |condition: &Value| {
        format!("{}={}", condition["type"].as_str().unwrap(), condition["status"].as_str().unwrap())
    };
    kptfile["status"]["conditions"].as_array().unwrap().iter().map(describe).collect()
}

/// The resource of this kind in the fleet's deployment.
fn deployed<'a>(items: &'a mut [Value], kind: &str) -> &'a mut Value {
    let is_deployed = |item: &Value| {
        item["metadata"]["annotations"][PATH].as_str().unwrap().starts_with("deployments/lab/")
    };
    items.iter_mut().find(|item| item["kind"] == kind && is_deployed(item)).unwrap()
}

#[test]
fn readiness_gates_follow_the_deployments() {
    let conditions = |prepared, approved| {
        [
            "example.com/Reviewed=False".to_owned(),
            format!("kweave.dev/Prepared={prepared}"),
            format!("kweave.dev/Approved={approved}"),
        ]
    };
    let mut items = waiting_fleet(&["kweave.dev/Prepared", "kweave.dev/Approved", "example.com/Reviewed"]);
    assert_eq!(prepare(&mut items), conditions("False", "False"));

    deployed(&mut items, "Claim")["metadata"]["annotations"]["nephio.org/prepared"] = "true".into();
    assert_eq!(prepare(&mut items), conditions("True", "False"));

    deployed(&mut items, "Deployment")["metadata"]["annotations"]["nephio.org/approved"] = "true".into();
    assert_eq!(prepare(&mut items), conditions("True", "True"));

    let settled = items.clone();
    prepare(&mut items);
    assert_eq!(items, settled);

    deployed(&mut items, "Claim")["spec"] = json!({"edited": true});
    assert_eq!(prepare(&mut items), conditions("True", "False"));
}

#[test]
fn only_listed_gates_get_a_condition() {
    assert_eq!(prepare(&mut waiting_fleet(&[])), ["example.com/Reviewed=False"]);
    assert_eq!(
        prepare(&mut waiting_fleet(&["kweave.dev/Approved"])),
        ["example.com/Reviewed=False", "kweave.dev/Approved=False"]
    );
}
