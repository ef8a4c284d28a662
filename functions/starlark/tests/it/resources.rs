//! Configs, and what becomes of the resources' text.

use kweave_starlark::Starlark;
use sdk::Configure;

use crate::support::{Scratch, WEB, data, run, run_as, starlark_run};

const MANUAL: &str = include_str!("../../README.md");
const ITEMS: &str = "items = ctx.resource_list['items']\n";
const ODD: &str = "\
# Licence
kind: Odd
apiVersion: example.com/v1
metadata: {name: odd}
spec:
  count: 1 # scaled
  numbers: [0644, 0x1F, 1_000, 1.10, 1e3, 2.0, .inf, .nan, 18446744073709551615, 123456789012345678901234567890]
  dates: [2024-01-01, 2001-12-14t21:59:43.10-05:00]
  words: [yes, 'yes', Off, y, ~]
  on: no
  80: http
  '443': https
  base: &base {a: 1}
  merged: {<<: *base, b: *base}
  tagged: !!binary aGk=
  set: !set [a]
  folded: >
    one
    two
  env:
  - {name: A, value: 'on'}
  - {name: B, value: on} # bare
";

#[test]
fn only_what_the_script_changes_is_rewritten() {
    let scale = format!("{ITEMS}items[0]['spec']['count'] = 6 / 2");
    for (start, newline) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\n")] {
        let input = format!("{start}{}", ODD.replace('\n', newline));
        assert_eq!(run("pass", &input).success(), input);
        let scaled = run(&scale, &input).success();
        assert_eq!(scaled, input.replace("count: 1", "count: 3"));
        assert_eq!(run(&scale, &scaled).success(), scaled);
    }
}

#[test]
fn bare_words_stay_bare_where_their_collection_moves() {
    let script = format!(
        "{ITEMS}spec = items[0]['spec']\nspec['env'].pop(0)\nspec['words'].remove('Off')\nspec['copy'] = spec['on']"
    );
    let wanted = ODD.replace("  - {name: A, value: 'on'}\n", "").replace("Off, ", "") + "  copy: \"no\"\n";
    assert_eq!(run(&script, ODD).success(), wanted);
}

#[test]
fn a_resource_keeps_its_text_when_it_is_renamed_or_built_anew() {
    let input = format!("{WEB}---\n{ODD}");
    // The garbage makes the collector move every value.
    let rename = format!(
        "{ITEMS}garbage = [str(n) * 50 for n in range(20000)]\ngarbage = 0\nitems[0]['metadata']['name'] = 'shop'"
    );
    assert_eq!(run(&rename, &input).success(), input.replace("name: web", "name: shop"));
    let rebuild = "ctx.resource_list['items'] = [dict(r, spec = dict(r['spec'])) for r in reversed(ctx.resource_list['items'])]";
    assert_eq!(run(rebuild, &input).success(), input);
}

#[test]
fn items_are_added_and_removed() {
    let script = format!(
        "{ITEMS}items[0] = {{'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {{'name': 'new'}}, 'data': {{'a': 'no', 'b': '1.0'}}}}"
    );
    let new = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: new\ndata:\n  a: \"no\"\n  b: \"1.0\"\n";
    assert_eq!(
        run(&script, &format!("{ODD}---\n{WEB}")).success().trim_start_matches("---\n"),
        format!("{WEB}---\n{new}")
    );
}

#[test]
fn what_is_no_resource_is_refused() {
    for (statement, phrases) in [
        ("items.append(1)", &["items[1]", "apiVersion and a kind"][..]),
        ("items[0].pop('kind')", &["items[0]", "apiVersion and a kind"]),
        ("items[0]['spec']['x'] = set([1])", &["Deployment web", "spec.x", "type set"]),
        ("items[0]['spec']['x'] = items[0]", &["Deployment web", "holds itself"]),
        ("items[0]['spec']['x'] = {1: 1, '1': 2}", &["spec.x", "twice"]),
        ("ctx.resource_list.pop('items')", &["is not a list"]),
    ] {
        run(&format!("{ITEMS}{statement}"), WEB).refusal(phrases);
    }
    run("pass", &format!("{WEB}  replicas: 2\n")).refusal(&["web", "duplicate key", "line 6 and on line 7"]);
}

#[test]
fn an_encrypted_resource_is_left_alone() {
    let input = format!("{WEB}sops: {{mac: x}}\n");
    let outcome = run(&format!("{ITEMS}items[0]['spec']['replicas'] = 2"), &input);
    assert!(outcome.stderr.contains("SOPS"), "{}", outcome.stderr);
    assert_eq!(outcome.success(), input);
}

#[test]
fn the_script_sees_its_config_in_every_form() {
    let show = "c = ctx.resource_list['functionConfig']; print(c['metadata']['name'], c.get('params') or c['data']['n'], c.get('own'))";
    let scratch = Scratch::with(&[
        ("show.star", show),
        ("run.yaml", &(starlark_run(show) + "params: {m: [1], n: 1}\nown: true\n")),
        (
            "map.yaml",
            &format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: map}}\ndata:\n  n: 3\n  source: {show}\n"
            ),
        ),
        ("other.yaml", WEB),
        ("empty.yaml", &starlark_run("")),
    ]);
    let run = |arguments: &str| scratch.run(&format!("kweave-starlark {arguments} < /dev/null"));
    assert_eq!(run("--config run.yaml n=2").stderr, "test {\"m\": [1], \"n\": \"2\"} True\n");
    assert_eq!(run("--config map.yaml").stderr, "map 3 None\n");
    assert_eq!(run("source=\"$(cat show.star)\" n=4").stderr, "function-input 4 None\n");
    run("").refusal(&["no script"]);
    run("--config empty.yaml").refusal(&["empty.yaml", "no script"]);
    run("--config other.yaml").refusal(&["other.yaml", "StarlarkRun"]);
}

#[test]
fn a_stand_in_follows_its_version() {
    let script = "load('krmfn.star', 'krmfn')\nprint(krmfn.match_gvk(ctx.resource_list['items'][0], 'apps/v1', 'Deployment'))";
    let stand_in = |version| run_as(&format!("kweave-starlark --stand-in {version}"), script, WEB);
    for version in ["v0.4.3", "v0.5.0", "latest", "unstable"] {
        assert_eq!(stand_in(version).stderr, "True\n");
    }
    let faulty = stand_in("v0.5.1").stderr;
    assert!(faulty.starts_with("False\nwarning: "), "{faulty}");
    stand_in("v9").refusal(&["starlark:v9", "v0.4.3"]);
}

#[test]
fn generated_edits_give_the_scripts_data() {
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut list: Vec<_> = (0..8).collect();
        let line = |number: &i32| format!("  - {{name: n{number}}} # {number}\n");
        let input = format!("{WEB}  list:\n{}", list.iter().map(line).collect::<String>());
        let mut script = format!("{ITEMS}list = items[0]['spec']['list']\n");
        for _ in 0..4 {
            let (from, to) = (random.usize(..list.len()), random.usize(..list.len()));
            let moved = list.remove(from);
            if random.bool() {
                list.insert(to, moved);
                script += &format!("list.insert({to}, list.pop({from}))\n");
            } else {
                script += &format!("list.pop({from})\n");
            }
        }
        let wanted = format!("{WEB}  list:\n{}", list.iter().map(line).collect::<String>());
        assert_eq!(run(&script, &input).success(), wanted, "{script}");
    }
}

#[test]
fn the_manuals_examples_hold() {
    let block = |heading: &str| -> String {
        let lines = MANUAL.split_once(heading).unwrap().1.lines().skip(2);
        lines.map_while(|line| Some(format!("{}\n", line.strip_prefix("    ")?))).collect()
    };
    let example = block("## Example");
    let steps: Vec<_> = example.split("$ ").skip(1).map(|step| step.split_once('\n').unwrap()).collect();
    let scratch = Scratch::with(&[("web.yaml", steps[0].1), ("scale.yaml", &block("## Config"))]);
    assert_eq!(scratch.run(steps[1].0).success(), steps[1].1);
    assert_eq!(
        data(&scratch.run("kweave-starlark --config scale.yaml < web.yaml").success())[0]["spec"]["replicas"],
        5
    );
    assert_eq!(scratch.run("kweave-starlark --help").success().trim_end(), MANUAL.trim_end());
}

#[test]
fn the_published_schema_is_the_functions() {
    let published: serde_json::Value =
        serde_json::from_str(include_str!("../../../../schemas/starlark.json")).unwrap();
    assert_eq!(published, Starlark::schema(), "schemas/starlark.json should be:\n{:#}", Starlark::schema());
}
