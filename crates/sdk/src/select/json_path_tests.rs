//! No JSONPath that is accepted makes `jsonpath_lib` panic, whatever the data.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::json_path::JsonPath;

#[test]
fn the_forms_that_the_crate_can_follow_are_accepted() {
    let data =
        json!({"n": 2, "list": [{"a": 1, "b": {"c": "x"}}, {"a": 2, "tags": [{"k": "it"}]}, {"a": 3}]});
    for (text, matches) in [
        ("$..list[?(@.a == 1)].b", 1),
        ("$.list[?(@['a'] >= 1.5 && (@.a < 3 || @.a == 1))]", 1),
        ("$.list[?(@.a == $.n)]", 1),
        ("$.list[?($.n < @.a)]", 1),
        ("$.list[?(@.tags[?(@.k == 'it')])]", 1),
        ("$..[?(@.c == 'x')]", 1),
        ("$.list[*].a[?(@ > 1)]", 2),
        ("$.list[0:3:2]", 2),
        ("$.list[0, -1]['a', 'b']", 3),
        ("$['::0']", 0),
        ("$.list[?(@.b.c == '1e999,[0]')]", 0),
    ] {
        let path = JsonPath::parse(text).unwrap();
        assert_eq!(path.select(&data).unwrap().len(), matches, "{text}");
    }
}

#[test]
fn the_forms_that_it_panics_on_are_refused_with_a_reason() {
    for (text, reason) in [
        ("$.a[::0]", "step"),
        ("$.a[1: 2 : +00]", "step"),
        ("$.a[?(@.b == 1e999)]", "finite"),
        ("$.a[?(@.b == -nan)]", "finite"),
        ("$.a[?(@.b[0:1])]", "slice"),
        ("$.a[?(@.b == 'x','y')]", "list of keys"),
        ("$.a[?(@.b[*] == 1)]", "cannot be compared"),
        ("$.a[?(@.b[0] && @.c)]", "cannot be compared"),
        ("$.a[?($.b == 1)]", "value first"),
        ("$.a[?(@.b == $.c[?(@.d)])]", "of its own"),
    ] {
        let error = JsonPath::parse(text).unwrap_err();
        assert!(error.contains(reason), "{text}: {error}");
    }
}

fn pick(random: &mut Rng, choices: &[&str]) -> String {
    choices[random.usize(..choices.len())].into()
}

fn steps(random: &mut Rng, depth: usize) -> String {
    let step = |random: &mut Rng| match random.u8(..10) {
        0..4 => pick(random, &[".a", ".b", ".a", "..a", "..b", ".*", "..*", "['a']", ".$a", ".a'"]),
        4..7 if depth > 0 => {
            format!("{}[?({})]", pick(random, &["", "", ".", ".."]), condition(random, depth - 1))
        }
        _ => {
            let inside =
                ["0", "-1", "9", "*", "'a'", "\"b\" ", "'a','b'", "0,1", ":", "1:", "::2", "::0", r"'\''"];
            format!("{}[{}]", pick(random, &["", "", ".", ".."]), pick(random, &inside))
        }
    };
    (0..random.usize(..3) + depth / 3).map(|_| step(random)).collect()
}

fn condition(random: &mut Rng, depth: usize) -> String {
    let operand = |random: &mut Rng| match random.u8(..6) {
        0..3 => format!("@{}", steps(random, depth)),
        3 => format!("${}", steps(random, depth)),
        _ => pick(random, &["1", "-1.5", "'a'", "'x'", "true", "false", "1e999", "1.0e999", "'a','b'"]),
    };
    match random.u8(..8) {
        0 | 1 => format!("@{}", steps(random, depth)),
        2 => format!("({})", condition(random, depth)),
        3 => condition(random, depth) + &pick(random, &[" && ", "||"]) + &condition(random, depth),
        _ => operand(random) + &pick(random, &["==", " == ", " != ", "<", " >= "]) + &operand(random),
    }
}

/// Puts a character in, or takes one out. The text is ASCII until then.
fn mistype(random: &mut Rng, text: &mut String) {
    let position = random.usize(..text.len());
    if random.bool() {
        text.remove(position);
    } else {
        text.insert(
            position,
            random.choice("$@.*[]()?,:'\"\\ \u{a0}0a-é".chars().collect::<Vec<_>>()).unwrap(),
        );
    }
}

fn data(random: &mut Rng, depth: usize) -> Json {
    match random.u8(if depth == 0 { 5..9 } else { 0..9 }) {
        0 | 1 => json!({"a": data(random, depth - 1), "b": data(random, depth - 1)}),
        2 => json!({"a": data(random, depth - 1)}),
        3 | 4 => (0..random.usize(..3)).map(|_| data(random, depth - 1)).collect(),
        5 => json!(1),
        6 => json!("a"),
        7 => json!(true),
        _ => Json::Null,
    }
}

#[test]
fn an_accepted_path_can_be_followed_through_any_data() {
    let seeds = std::env::var("KWEAVE_TEST_SEEDS").map_or(20_000, |seeds| seeds.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let mut text = format!("${}", steps(random, 3));
        if random.u8(..4) == 0 {
            mistype(random, &mut text);
        }
        // The harness shows this only if the test fails.
        println!("seed {seed}: {text}");
        let Ok(path) = JsonPath::parse(&text) else { continue };
        accepted += 1;
        for _ in 0..4 {
            let data = data(random, 3);
            for fault in [path.select(&data).err(), path.select_parents(&data).err()].into_iter().flatten() {
                assert!(fault.contains("KWEAVE_MAX_JSONPATH_NODES"), "{fault}");
            }
        }
    }
    assert!(accepted >= seeds / 4, "only {accepted} of {seeds} paths were accepted");
}
