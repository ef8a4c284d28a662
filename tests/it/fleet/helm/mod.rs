//! A HelmChart for Flux, and through the real `helm template`.

mod flux;
mod oci;
mod output;
mod values;

use serde_json::Value;

use super::builder::*;

/// A fleet under `helm: template` with the one site `a`. The chart's ConfigMap holds its values as JSON.
fn with_local_chart(template: &str) -> Fleet {
    let fleet = Fleet::of(template);
    fleet.settings("helm: template").remove("sites/b").write(".krmignore", "charts/\n");
    fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    let body = "data:\n  values: {{ toJson .Values | quote }}\n  big: '{{ .Values.big }}'\n  \
                release: {{ .Release.Namespace }}/{{ .Release.Name }}\n  version: '{{ .Chart.Version }}'";
    fleet.write("charts/db/templates/settings.yaml", resource("v1", "ConfigMap", "settings", "", body));
    fleet
}

fn values_in(settings: &Value) -> Value {
    serde_json::from_str(settings["values"].as_str().unwrap()).unwrap()
}

#[test]
fn faults_in_a_chart_are_explained() {
    for (spec, words) in [
        ("chart: charts/db", "helm=template"),
        ("version: '1'", "add spec.chart"),
        ("chart: 'oci://x/y', verison: '1'", "did you mean"),
        ("chart: 'oci://x/y', parameters: [a]", "expected a mapping"),
        ("chart: 'oci://x/y', parameters: {'a[x]': 1}", "not a parameter name"),
        ("chart: 'oci://x/y', valuesFrom: [{kind: secret, name: a}]", "the kind ConfigMap or Secret"),
        ("chart: 'oci://x'", "write oci://HOST/PATH/CHART"),
        ("chart: 'oci://x/y@sha256:abc'", "64 hex digits"),
        ("chart: 'oci://x/y:1.0.0', version: 2.0.0", "has the tag 1.0.0, and spec.version is 2.0.0"),
    ] {
        Fleet::of(&chart("", spec)).refuses(&["HelmChart", words]);
    }
}

#[test]
fn a_local_chart_must_be_inside_the_fleet() {
    with_local_chart(&chart("", "chart: ..")).refuses(&["outside the directory"]);
}
