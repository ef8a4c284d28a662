//! Jinja in values: what it sees, what it gives, and how far it may go.

mod filters;
mod keys;

use serde_json::{Value, json};

use super::builder::*;

const AWKWARD: [&str; 9] = [
    "it's \"quoted\" \\ # no comment",
    "two\nlines\n",
    "{{ 6 * 7 }}",
    "{% raw %}{# {{",
    "a: [b, {c: d}]",
    "1.10",
    "no",
    " <é&> ",
    "",
];

fn with_value(expression: &str) -> String {
    config_map("settings", EXPAND, &format!("value: {}", Value::from(expression)))
}

fn awkward_site(fleet: &Fleet, owner: &str) {
    fleet.site("a", &format!("tier: edge, owner: {owner}, notes: {}", json!(AWKWARD)));
}

/// A mapping's entries that give each awkward text whole and inside other text.
fn awkward_entries() -> (String, Value) {
    let (mut entries, mut expected) = (Vec::new(), json!({}));
    for (index, text) in AWKWARD.into_iter().enumerate() {
        let expression = format!("{{{{ site.metadata['Site.notes.{index}'] }}}}");
        entries.push(format!("whole{index}: \"{expression}\", inner{index}: \"<{expression}>\""));
        expected[format!("whole{index}")] = text.into();
        expected[format!("inner{index}")] = format!("<{text}>").into();
    }
    (entries.join(", "), expected)
}

#[test]
fn site_metadata_arrives_as_the_same_text() {
    let (entries, expected) = awkward_entries();
    let fleet = Fleet::of(&config_map("settings", EXPAND, &entries));
    fleet.remove("sites/b").write("deployments/a/mine/app.yaml", config_map("mine", EXPAND, &entries));
    // The second owner has the hand-written deployment evaluate its kept expressions.
    for owner in ["one", "two"] {
        awkward_site(&fleet, owner);
        fleet.renders_quietly();
        assert_eq!(fleet.applied("a"), expected);
        assert_eq!(fleet.get("clusters/a", "ConfigMap/mine")["data"], expected);
    }
}

#[test]
fn a_result_that_a_merge_carries_into_another_resource_is_not_evaluated_again() {
    let (entries, mut expected) = awkward_entries();
    let patch = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings, annotations: {{{OVERRIDE}}}}}, data: {{{entries}}}}}"
    );
    let merge = resource(KWEAVE, "Merge", "it", "", &format!("spec: {{resources: [{patch}]}}"));
    let fleet = Fleet::of(&(with_value("{{ site.id }}") + &merge));
    awkward_site(fleet.remove("sites/b"), "one");
    fleet.renders_quietly();
    expected["value"] = "a".into();
    assert_eq!(fleet.applied("a"), expected);
}

#[test]
fn a_whole_expression_keeps_its_type() {
    let cases = [
        ("{{ 1 + 2 }}", json!(3)),
        ("{{ 1 + 2 }} ", json!("3 ")),
        ("{{ 1 }}{{ 2 }}", json!("12")),
        ("{{ 3 / 2 }}", json!(1.5)),
        ("{{ '3' }}", json!("3")),
        ("{{ '3' | int }}", json!(3)),
        ("{{ site.id == 'a' }}", json!(true)),
        ("is {{ site.id == 'a' }}", json!("is true")),
        ("a{{ 'b' if false }}", json!("a")),
        ("{{ none }}", json!(null)),
        ("{{ [1, {'k': 'no'}] }}", json!([1, {"k": "no"}])),
        ("{{ deployment.id }}", json!("a/p-app")),
        ("{{ site.metadata['Site.nope'] | default('x') }}", json!("x")),
        (
            "{{ site.get('metadata.nephio.org', 'v1alpha1', 'Site').spec }}",
            json!({"tier": "edge", "region": "eu"}),
        ),
        ("{{ get('', 'v1', 'Pod', 'two').spec.containers[0].image }}", json!("b")),
        ("{% for n in range(3) if n %}{{ n }},{% endfor %}", json!("1,2,")),
        ("{% raw %}{{ kept }}{% endraw %}", json!("{{ kept }}")),
    ];
    let (expressions, results): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let text = config_map("settings", EXPAND, &format!("all: {}", json!(expressions)));
    let fleet = Fleet::of(&(text + &pod("one", "a") + &pod("two", "b")));
    fleet.render();
    assert_eq!(fleet.applied("a")["all"], json!(results));
}

#[test]
fn other_resources_keep_their_braces() {
    let fleet = Fleet::of(&config_map("settings", "", "summary: '{{ $labels.job }} is down'"));
    fleet.render();
    assert_eq!(fleet.applied("a")["summary"], "{{ $labels.job }} is down");
}

#[test]
fn an_undefined_name_is_an_error_at_its_field() {
    let fleet = Fleet::simple("");
    for expression in [
        "{{ nope }}",
        "x{{ site.nope }}",
        "{{ site.metadata['Site.nope'] }}",
        "{{ nope | upper }}",
        "{{ 'a' ~ nope }}",
        "{{ [nope] }}",
        "x{{ [nope] }}",
        "{{ [nope, 'a'] | join('-') }}",
        "{{ 'a' | replace('a', nope) }}",
        "{{ '%s' | format(nope) }}",
        "{{ nope | tojson }}",
        "{{ {'a': nope} | tojson }}",
        "{{ sites | map(attribute='nope') | join }}",
        "{% if nope %}x{% endif %}",
        "{{ get('', 'v1', 'Secret').data }}",
    ] {
        let outcome = fleet.template("app", &with_value(expression)).run("kweave render");
        assert_eq!(outcome.code, Some(1), "{expression} gave {}", fleet.applied("a"));
        outcome.mentioning(&["ConfigMap settings: data.value", "undefined"]);
    }
}

#[test]
fn a_topology_keeps_its_expressions_and_follows_its_sites() {
    let fleet = Fleet::simple("");
    let peers = with_value("{{ sites | map(attribute='id') | join(' ') }}");
    fleet
        .topology(&on_edge("app", "merge: [{kind: ConfigMap, name: settings}]"))
        .write("topologies/main/peers.yaml", peers);
    fleet.render();
    assert_eq!(fleet.applied("a")["value"], "a b");
    fleet.site("c", "tier: edge").render();
    assert_eq!(fleet.applied("a")["value"], "a b c");
    fleet.edit("topologies/main/peers.yaml", "a b c", "fixed");
    fleet.warns(&["edited by hand, so it no longer follows"]);
    fleet.remove("sites/c").render();
    assert_eq!(fleet.applied("a")["value"], "fixed");
}

#[test]
fn an_override_that_was_expanded_in_the_topology_leaves_its_targets_expressions_alive() {
    let fleet = Fleet::of(
        &(with_value("{{ site.id }}") + &chart("", "chart: 'oci://x/y', values: {site: '{{ site.id }}'}")),
    );
    let patches = config_map("settings", &format!("{EXPAND}, {OVERRIDE}"), "count: 'n{{ sites | length }}'")
        + &chart(OVERRIDE, "values: {braces: \"{{ '{{ x }}' }}\"}");
    fleet
        .topology(
            &(on_edge("app", "merge: [{kind: ConfigMap, name: settings}, {kind: HelmChart, name: db}]")
                + &patches),
        )
        .render();
    assert_eq!(fleet.applied("a"), json!({"value": "a", "count": "n2"}));
    assert_eq!(
        fleet.get("clusters/a", "HelmRelease/db")["spec"]["values"],
        json!({"site": "a", "braces": "{{ x }}"})
    );
}

#[test]
fn runaway_expressions_are_stopped() {
    let fleet = Fleet::simple("");
    let (steps, bytes) = ("KWEAVE_MAX_EXPRESSION_STEPS", "KWEAVE_MAX_EXPRESSION_BYTES");
    // Jinja also counts what an instruction allocates as steps, so either limit may come first.
    let either = "KWEAVE_MAX_EXPRESSION_";
    let nesting = "KWEAVE_MAX_NESTING";
    let folded = format!("{{{{ [{}] }}}}", ["'x' * 99999999"; 60].join(", "));
    for (expression, words) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", steps),
        (&format!("{{% for a in range(1100) %}}{}{{% endfor %}}", "x".repeat(1000)), bytes),
        (
            "{% set n = namespace(s='xx') %}{% for a in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
            either,
        ),
        (
            "{% set n = namespace(s=[1]) %}{% for a in range(60) %}{% set n.s = [n.s, n.s] %}{% endfor %}{{ n.s }}",
            either,
        ),
        ("{{ [1] * 9999999999 }}", ""),
        ("{{ 'x' * 9999999999 }}", ""),
        ("{{ 'x' | indent(9999999999, true) }}", either),
        ("{{ '%9999999999s' | format('x') }}", either),
        ("{{ ('x' * 999999) | replace('x', 'y' * 999999) }}", either),
        ("{{ [1] | batch(9999999999, 0) }}", either),
        ("{{ range(99999) | map('string') | map('indent', 999999, true) | list }}", either),
        (&folded, either),
        (&format!("{{{{ {}1{} }}}}", "(".repeat(5000), ")".repeat(5000)), ""),
        (&format!("{{{{ site.id{} }}}}", " ~ site.id".repeat(50000)), nesting),
        (&format!("{{{{ site.id{} }}}}", " | upper".repeat(50000)), nesting),
        (&format!("{{{{ {}true }}}}", "not ".repeat(50000)), nesting),
        (&format!("{{% if site.id %}}{}{{% endif %}}", "{% elif site.id %}".repeat(50000)), nesting),
        // As long as they may be, these still fit the stack, and get as far as the undefined name.
        (&format!("{{{{ nope{} }}}}", " ~ 'x'".repeat(250)), "undefined"),
        (&format!("{{% if nope %}}{}{{% endif %}}", "{% elif nope %}".repeat(250)), "undefined"),
    ] {
        let outcome = fleet
            .template("app", &with_value(expression))
            .run("ulimit -v 3000000; timeout 120 kweave render");
        assert_eq!(outcome.code, Some(1), "{expression:.200}: {}", outcome.stderr);
        outcome.mentioning(&["data.value", words]);
    }
}

/// minijinja's own fuel stops neither.
#[test]
fn shared_and_deep_values_are_stopped() {
    for body in [
        "{% for i in range(60) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}{{ n.a == n.b }}",
        "{% for i in range(2500) %}{% set n.a = [[[[[[[[[[n.a]]]]]]]]]] %}{% endfor %}",
    ] {
        let fleet = Fleet::of(&with_value(&format!("{{% set n = namespace(a=1, b=1) %}}{body}")));
        fleet.run("timeout 120 kweave render").failure(&["data.value", "too large"]);
    }
}

#[test]
fn get_sees_the_results_and_the_new_names_of_earlier_resources() {
    let first = "seen: \"{{ get('', 'v1', 'ConfigMap', 'second').data.size | length }}\"";
    let last = "size: \"{{ get('', 'v1', 'ConfigMap', 'second').data.size }}\", \
                renamed: \"{{ get('', 'v1', 'ConfigMap', site.id).metadata.name }}\"";
    let fleet = Fleet::of(
        &(config_map("'{{ site.id }}'", EXPAND, first)
            + &config_map("second", EXPAND, "size: '{{ 1 + 1 }}'")
            + &config_map("settings", EXPAND, last)),
    );
    fleet.render();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/a")["data"]["seen"], "{{ 1 + 1 }}".len());
    assert_eq!(fleet.applied("a"), json!({"size": 2, "renamed": "a"}));
    fleet.template("app", &(with_value("{{ get('', 'v1', 'Pod') }}") + &pod("one", "a") + &pod("two", "b")));
    fleet.refuses(&["get finds both Pod one and Pod two"]);
}

#[test]
fn a_result_that_version_1_kept_still_follows_its_expression() {
    let kept =
        json!([{"field": "data.value", "expression": "{{ sites | length }}", "result": "70d11a26cfc7"}]);
    let annotations = format!("{EXPAND}, fn.kweave.dev/expressions: '{kept}'");
    let fleet = Fleet::simple("");
    fleet.write("deployments/a/mine/app.yaml", config_map("mine", &annotations, "value: 2.0"));
    fleet.renders_quietly();
    assert_eq!(fleet.get("clusters/a", "ConfigMap/mine")["data"]["value"], 1);
}
