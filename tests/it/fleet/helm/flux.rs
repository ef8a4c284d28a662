//! The objects for Flux.

use serde_json::json;

use crate::fleet::builder::*;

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
fn a_full_version_as_a_tag_is_the_charts_version() {
    for spec in [
        "chart: 'oci://example.com:5000/mysql:1.2.3_b4'",
        "chart: 'mysql:1.2.3+b4', repository: 'oci://example.com:5000', version: 1.2.3+b4",
    ] {
        let fleet = Fleet::of(&chart("", spec));
        fleet.renders_quietly();
        assert_eq!(fleet.get("clusters/a", "HelmRepository/db")["spec"]["url"], "oci://example.com:5000");
        let wanted = &fleet.get("clusters/a", "HelmRelease/db")["spec"]["chart"]["spec"];
        assert_eq!((&wanted["chart"], &wanted["version"]), (&json!("mysql"), &json!("1.2.3+b4")));
    }
}

#[test]
fn any_other_tag_and_a_digest_name_one_artifact() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    for (suffix, wanted) in [
        (":1.2".into(), json!({"tag": "1.2"})),
        (format!("@{digest}"), json!({"digest": digest})),
        (format!(":1.2.3@{digest}"), json!({"tag": "1.2.3", "digest": digest})),
    ] {
        let fleet = Fleet::of(&chart(
            "",
            &format!("chart: 'oci://example.com/db{suffix}', secretRef: {{name: login}}"),
        ));
        fleet.renders_quietly();
        assert_eq!(fleet.names("clusters/a"), ["HelmRelease/db", "OCIRepository/db"]);
        let source = &fleet.get("clusters/a", "OCIRepository/db")["spec"];
        assert_eq!((&source["url"], &source["ref"]), (&json!("oci://example.com/db"), &wanted));
        assert_eq!(source["secretRef"]["name"], "login");
        assert_eq!(
            fleet.get("clusters/a", "HelmRelease/db")["spec"],
            json!({"interval": "10m", "chartRef": {"kind": "OCIRepository", "name": "db"}})
        );
    }
}

#[test]
fn labels_and_annotations_go_to_the_release() {
    let text =
        chart("example.com/owner: '{{ site.id }}', nephio.org/approve: Auto", "chart: 'oci://x/y:1.0.0'");
    let fleet = Fleet::of(&text.replace("  name: db\n", "  name: db\n  labels: {team: shop}\n"));
    fleet.renders_quietly();
    let metadata = &fleet.get("clusters/a", "HelmRelease/db")["metadata"];
    assert_eq!(metadata["labels"], json!({"team": "shop"}));
    assert_eq!(
        metadata["annotations"],
        json!({"example.com/owner": "a", "fn.kweave.dev/deployment": "a/p-app"})
    );
}

#[test]
fn values_that_a_cluster_would_not_use_get_a_warning() {
    let local = config_map("base", "config.kubernetes.io/local-config: 'true'", "values.yaml: ''");
    for (spec, words) in [
        ("valuesFrom: [{kind: ConfigMap, name: base}]", "will not find the deployment's ConfigMap base"),
        ("values: {a: 1}, valuesFrom: [{kind: Secret, name: s, targetPath: a}]", "is also set inline"),
        (r"parameters: {pattern: '\d+'}", "the parameter pattern loses a backslash"),
    ] {
        Fleet::of(&(chart("", &format!("chart: 'oci://x/y:1.0.0', {spec}")) + &local)).warns(&[words]);
    }
}
