//! Expressions in keys, and resources that want none.

use serde_json::json;

use crate::fleet::builder::*;

#[test]
fn a_key_is_filled_in_and_follows_its_expression() {
    let entries = r#""{{ site.metadata['Site.owner'] }}.conf": "of {{ site.metadata['Site.owner'] }}", "{{ 1 + 1 }}": x, z: z"#;
    let fleet = Fleet::of(&config_map("settings", EXPAND, entries));
    fleet.remove("sites/b").write("deployments/a/mine/app.yaml", config_map("mine", EXPAND, entries));
    // The hand-written deployment has only the kept expressions to go by after its first render.
    for owner in ["ann", "bob"] {
        fleet.site("a", &format!("tier: edge, owner: '{owner}'"));
        fleet.renders_quietly();
        let expected = json!({format!("{owner}.conf"): format!("of {owner}"), "2": "x", "z": "z"});
        assert_eq!(fleet.applied("a").to_string(), expected.to_string());
        assert_eq!(fleet.get("clusters/a", "ConfigMap/mine")["data"], expected);
    }
}

#[test]
fn a_key_that_repeats_another_or_is_no_text_is_refused() {
    for (entries, fault) in [
        (r#""{{ 'x' }}": a, x: b"#, "there already"),
        (r#""{{ [1] }}": a"#, "cannot be a key"),
        (r#""{{ get('', 'v1', 'Secret').data.key }}": a"#, "may not read a secret"),
    ] {
        Fleet::of(&config_map("settings", EXPAND, entries)).refuses(&["ConfigMap", fault]);
    }
}

#[test]
fn any_kind_can_keep_its_braces() {
    let plain = "fn.kweave.dev/expand: 'false'";
    let patch = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings, annotations: {{{OVERRIDE}}}}}, data: {{a: '{{{{ .A }}}}'}}}}"
    );
    let merge = resource(KWEAVE, "Merge", "it", plain, &format!("spec: {{resources: [{patch}]}}"));
    let chart = chart(plain, "chart: 'oci://example.com/web:1.0.0', values: {title: '{{ .Release.Name }}'}");
    let fleet = Fleet::of(&(config_map("settings", EXPAND, "b: '{{ site.id }}'") + &merge + &chart));
    fleet.render();
    assert_eq!(fleet.applied("a"), json!({"a": "{{ .A }}", "b": "a"}));
    let release = fleet.resources("clusters/a").into_iter().find(|object| object["kind"] == "HelmRelease");
    assert_eq!(release.unwrap()["spec"]["values"], json!({"title": "{{ .Release.Name }}"}));
}
