//! A HelmChart for Flux, and through the real `helm template`.

use serde_json::{Value, json};

use super::builder::*;
use crate::support::{data, has_tools};

const TEMPLATE: &str = "kweave eval prepare && kweave eval schedule --allow-exec helm=template";

#[test]
fn an_http_chart_becomes_a_release_and_its_repository() {
    let spec = "chart: mysql, repository: 'https://charts.example.com', version: 1.10, secretRef: {name: login}, \
                values: {auth: {user: shop, db: old}}, parameters: {auth.db: '{{ site.id }}', replicas: '2'}, \
                valuesFrom: [{kind: Secret, name: extra}]";
    let fleet = Fleet::of(&(chart("", spec) + &namespace_preparer("", "namespace: shop")));
    fleet.renders_quietly();
    let (release, source) =
        (fleet.get("clusters/a", "HelmRelease/db"), fleet.get("clusters/a", "HelmRepository/db"));
    let wanted =
        json!({"chart": "mysql", "version": "1.10", "sourceRef": {"kind": "HelmRepository", "name": "db"}});
    assert_eq!(release["spec"]["chart"]["spec"], wanted);
    assert_eq!(release["spec"]["values"], json!({"auth": {"user": "shop", "db": "a"}, "replicas": 2}));
    assert_eq!(release["spec"]["valuesFrom"], json!([{"kind": "Secret", "name": "extra"}]));
    assert_eq!(
        source["spec"],
        json!({"url": "https://charts.example.com", "interval": "10m", "secretRef": {"name": "login"}})
    );
    assert!(release["metadata"]["namespace"] == "shop" && source["metadata"]["namespace"] == "shop");
}

#[test]
fn an_oci_chart_is_named_in_either_way_and_warned_about_without_a_version() {
    for spec in
        ["chart: 'oci://example.com/charts/mysql'", "chart: mysql, repository: 'oci://example.com/charts'"]
    {
        let fleet = Fleet::of(&chart("", spec));
        fleet.warns(&["has no version"]);
        let source = &fleet.get("clusters/a", "HelmRepository/db")["spec"];
        assert_eq!((&source["type"], &source["url"]), (&json!("oci"), &json!("oci://example.com/charts")));
        assert_eq!(fleet.get("clusters/a", "HelmRelease/db")["spec"]["chart"]["spec"]["chart"], "mysql");
    }
}

#[test]
fn faults_in_a_chart_are_explained() {
    for (spec, words) in [
        ("chart: charts/db", "helm=template"),
        ("version: '1'", "add spec.chart"),
        ("chart: 'oci://x/y', verison: '1'", "did you mean"),
        ("chart: 'oci://x/y', parameters: [a]", "expected a mapping"),
        ("chart: 'oci://x/y', parameters: {'a[x]': 1}", "not a parameter name"),
    ] {
        Fleet::of(&chart("", spec)).refuses(&["HelmChart", words]);
    }
}

/// The chart's one ConfigMap holds all its values as JSON.
fn with_local_chart(template: &str) -> Fleet {
    let fleet = Fleet::of(template);
    fleet
        .write(".krmignore", "charts/\n")
        .write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    let body = "data:\n  values: {{ toJson .Values | quote }}\n  release: {{ .Release.Namespace }}/{{ .Release.Name }}";
    fleet.write("charts/db/templates/settings.yaml", resource("v1", "ConfigMap", "settings", "", body));
    fleet
}

fn values_in(settings: &Value) -> Value {
    serde_json::from_str(settings["values"].as_str().unwrap()).unwrap()
}

#[test]
fn parameters_mean_what_they_mean_to_helm() {
    if !has_tools(&["helm"]) {
        return;
    }
    let parameters = [
        ("a.b.c", "deep"),
        ("servers[0].port", "80"),
        ("servers[1].host", "x"),
        ("grid[0][0]", "-1"),
        ("list", "{a,2,true}"),
        ("empty", ""),
        ("labels.example\\.com/team", "shop"),
        ("flag", "True"),
        ("word", "yes"),
        ("zip", "007"),
        ("version", "1.10"),
    ];
    let entries: Vec<_> = parameters.iter().map(|(name, value)| format!("'{name}': '{value}'")).collect();
    let spec = format!("chart: charts/db, parameters: {{{}}}", entries.join(", "));
    let fleet = with_local_chart(&(chart("", &spec) + &namespace_preparer("", "namespace: shop")));
    fleet.settle(TEMPLATE);
    let sets: String = parameters.iter().map(|(name, value)| format!(" --set '{name}={value}'")).collect();
    let by_helm = data(&fleet.run(&format!("helm template db charts/db{sets}")).success());
    assert_eq!(values_in(&fleet.applied("a")), values_in(&by_helm[0]["data"]));
    assert_eq!(fleet.applied("a")["release"], "shop/db");
    assert_eq!(fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["namespace"], "shop");
}

#[test]
fn values_from_then_values_then_parameters() {
    if !has_tools(&["helm"]) {
        return;
    }
    let spec = "chart: ./charts/db, valuesFrom: [{kind: ConfigMap, name: base}], values: {b: values, c: values}, parameters: {c: '{{ site.id }}'}";
    let fleet =
        with_local_chart(&(chart("", spec) + &config_map("base", "", "values.yaml: '{a: base, b: base}'")));
    fleet.settle(TEMPLATE);
    assert_eq!(values_in(&fleet.applied("b")), json!({"a": "base", "b": "values", "c": "b"}));
    fleet.unchanged_by("kweave eval schedule helm=template").failure(&["--allow-exec"]);
    fleet.write("charts/db/templates/broken.yaml", "{{ fail \"no good\" }}");
    fleet.unchanged_by(TEMPLATE).failure(&["HelmChart", "no good"]);
}

#[test]
fn a_local_chart_must_be_inside_the_fleet() {
    Fleet::of(&chart("", "chart: ..")).run(TEMPLATE).failure(&["outside the directory"]);
}
