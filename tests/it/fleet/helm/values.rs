//! The values that a chart gets.

use serde_json::{Value, json};

use super::{values_in, with_local_chart};
use crate::fleet::builder::*;
use crate::support::{data, has_tools};

/// What the real Helm gives the fleet's chart for these arguments.
fn by_helm(fleet: &Fleet, arguments: &[String]) -> Value {
    let output =
        fleet.command("helm template db charts/db \"$@\"").arg("sh").args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    data(&String::from_utf8(output.stdout).unwrap())[0]["data"].take()
}

#[test]
fn parameters_mean_what_they_mean_to_helm_in_both_modes() {
    if !has_tools(&["helm"]) {
        return;
    }
    let parameters = [
        ("a.b.c", "deep"),
        ("servers[0].port", "80"),
        ("servers[1].host", "x"),
        ("grid[0][0]", "-1"),
        ("list", r"{a\,b,2,true,\}}"),
        ("empty", ""),
        (r"labels.example\.com/team", "shop"),
        (r"odd\[0\]\\", r"a\,b\\c"),
        ("braces", r"\{a\}"),
        ("flag", "True"),
        ("word", "yes"),
        ("zip", "007"),
        ("version", "1.10"),
    ];
    let entries: Vec<_> = parameters.iter().map(|(name, value)| format!("'{name}': '{value}'")).collect();
    let spec = format!("chart: charts/db, parameters: {{{}}}", entries.join(", "));
    let fleet = with_local_chart(&(chart("", &spec) + &namespace_preparer("", "namespace: shop")));
    fleet.renders_quietly();
    let expected =
        values_in(&by_helm(&fleet, &parameters.map(|(name, value)| format!("--set={name}={value}"))));
    assert_eq!(values_in(&fleet.applied("a")), expected);
    assert_eq!(fleet.applied("a")["release"], "shop/db");
    assert_eq!(fleet.get("clusters/a", "ConfigMap/settings")["metadata"]["namespace"], "shop");

    fleet.settings("helm: flux").edit("templates/app/app.yaml", "charts/db", "'oci://x/db:1.0.0'");
    fleet.render();
    assert_eq!(fleet.get("clusters/a", "HelmRelease/db")["spec"]["values"], expected);
}

#[test]
fn a_parameter_is_one_value() {
    let parameters = json!({"hosts": "a,b", "json": r#"{"a": "b\n", "c": 1}"#, "open": "{a", "none": "{}"});
    let fleet = Fleet::of(&chart("", &format!("chart: 'oci://x/y:1.0.0', parameters: {parameters}")));
    fleet.renders_quietly();
    let mut expected = parameters;
    expected["none"] = json!([]);
    assert_eq!(fleet.get("clusters/a", "HelmRelease/db")["spec"]["values"], expected);
}

#[test]
fn files_then_inline_values_then_target_paths() {
    if !has_tools(&["helm"]) {
        return;
    }
    let spec = "chart: ./charts/db, values: {b: values, c: values, d: values, m: {x: values, z: values}, l: [1, 2]}, \
        parameters: {c: '{{ site.id }}', 'list[0]': parameter}, valuesFrom: [{kind: ConfigMap, name: base}, \
        {kind: Secret, name: login, valuesKey: plain, targetPath: d}, \
        {kind: Secret, name: login, valuesKey: coded, targetPath: m.x}, \
        {kind: Secret, name: login, valuesKey: plain, targetPath: 'l[1]'}, \
        {kind: Secret, name: absent, optional: true}, {kind: ConfigMap, name: base, valuesKey: late}]";
    let files = "values.yaml: '{a: base, b: base, e: base, m: {w: base}, list: [x, y], on: 1}', late: '{e: late, b: late}'";
    let secret =
        resource("v1", "Secret", "login", "", "stringData: {plain: target}\ndata: {coded: Y29kZWQ=}");
    let fleet = with_local_chart(&(chart("", spec) + &config_map("base", "", files) + &secret));
    fleet.render();
    assert_eq!(
        values_in(&fleet.applied("a")),
        json!({
            "a": "base", "b": "values", "c": "a", "d": "target", "e": "late", "true": 1,
            "m": {"w": "base", "x": "coded", "z": "values"}, "l": [1, "target"], "list": ["parameter"],
        })
    );
}

/// Flux hands a target's text to the parser of `--set`, `--set-string` or, in effect, `--set-literal`.
#[test]
fn a_target_path_reads_its_text_as_helm_does() {
    if !has_tools(&["helm"]) {
        return;
    }
    const WORDS: [&str; 14] =
        ["a", "7", "0", "-", "true", "Null", " ", r"\,", r"\\", r"\{", "=", ".", "é", "\n"];
    let mut random = fastrand::Rng::with_seed(8);
    let mut word =
        move || (0..random.usize(1..4)).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<String>();
    let (mut texts, mut references, mut arguments) = (json!({}), Vec::new(), Vec::new());
    for number in 0..90 {
        let (key, is_literal) = (format!("k{number}"), number % 5 == 4);
        let text = match number % 3 {
            0 => word(),
            1 => format!("{{{},{}}}", word(), word()),
            _ => format!("{},also{number}[1].x={}", word(), word()),
        };
        let (flag, quote) =
            [("set", ""), ("set", ""), ("set-string", "'"), ("set-string", "\""), ("set-literal", "")]
                [number % 5];
        arguments.push(format!("--{flag}=top.{key}={text}"));
        texts[&key] = format!("{quote}{text}{quote}").into();
        let path = format!("top.{key}");
        references.push(json!({"kind": "ConfigMap", "name": "texts", "valuesKey": key, "targetPath": path, "literal": is_literal}));
    }
    texts["big"] = "10000000".into();
    references.push(json!({"kind": "ConfigMap", "name": "texts", "valuesKey": "big", "targetPath": "big"}));
    arguments.push("--set=big=10000000".into());

    let holder = resource("v1", "ConfigMap", "texts", "", &format!("data: {texts}"));
    let fleet = with_local_chart(
        &(chart("", &format!("chart: charts/db, valuesFrom: {}", json!(references))) + &holder),
    );
    fleet.render();
    let (ours, theirs) = (fleet.applied("a"), by_helm(&fleet, &arguments));
    assert_eq!(values_in(&ours), values_in(&theirs));
    assert_eq!((&ours["big"], &theirs["big"]), (&json!("10000000"), &json!("10000000")));
}

#[test]
fn a_reference_is_looked_up_in_the_releases_namespace() {
    if !has_tools(&["helm"]) {
        return;
    }
    let in_namespace =
        |text: String, name: &str| text.replace("metadata:\n", &format!("metadata:\n  namespace: {name}\n"));
    let base = |name| in_namespace(config_map("base", "", &format!("values.yaml: 'from: {name}'")), name);
    let release =
        in_namespace(chart("", "chart: charts/db, valuesFrom: [{kind: ConfigMap, name: base}]"), "shop");
    let fleet = with_local_chart(&(release.clone() + &base("other")));
    fleet.refuses(&["no ConfigMap base with the key values.yaml in the namespace shop"]);
    fleet.template("app", &(release + &base("other") + &base("shop"))).render();
    assert_eq!(values_in(&fleet.applied("a")), json!({"from": "shop"}));
}

#[test]
fn what_flux_could_not_read_is_an_error_that_shows_no_secret() {
    for (body, target, words) in [
        ("stringData: {key: 'hunter2,b'}", "a", "add `literal: true`"),
        ("stringData: {key: '{hunter2'}", "a", "add `literal: true`"),
        ("stringData: {key: hunter2}", "''", "is not a mapping"),
        ("data: {key: 'hunter2!'}", "a", "is not base64"),
        ("stringData: {key: hunter2}\nsops: {mac: x}", "a", "is encrypted"),
    ] {
        let spec = format!(
            "chart: charts/db, valuesFrom: [{{kind: Secret, name: s, valuesKey: key, targetPath: {target}}}]"
        );
        let fleet = with_local_chart(&(chart("", &spec) + &resource("v1", "Secret", "s", "", body)));
        assert!(!fleet.refuses(&[words]).stderr.contains("hunter2"));
    }
}
