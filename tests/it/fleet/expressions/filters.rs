//! The filters that kweave adds, and what it refuses to do with text.

use serde_json::{Value, json};

use super::super::builder::*;
use super::{AWKWARD, with_value};
use crate::support::{data, has_tools};

const SITE: &str = "tier: edge, size: 10, net: 10.20.0.0/16";

fn on_one_site(template: &str) -> Fleet {
    let fleet = Fleet::of(template);
    fleet.remove("sites/b").site("a", SITE);
    fleet
}

/// `size` stands for the site's, which is the text `10`.
fn braced(expression: &str) -> String {
    format!("{{{{ {} }}}}", expression.replace("size", "site.metadata['Site.size']"))
}

fn results(expressions: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Value> {
    let all: Vec<_> = expressions.into_iter().map(|expression| braced(expression.as_ref())).collect();
    let fleet = on_one_site(&config_map("settings", EXPAND, &format!("all: {}", json!(all))));
    fleet.run("kweave render").success();
    serde_json::from_value(fleet.applied("a")["all"].take()).unwrap()
}

#[track_caller]
fn give(cases: &[(&str, Value)]) {
    for ((expression, expected), result) in cases.iter().zip(results(cases.iter().map(|case| case.0))) {
        assert_eq!(result, *expected, "{expression}");
    }
}

#[track_caller]
fn fail(cases: &[(&str, &str)]) {
    let fleet = on_one_site("");
    for (expression, words) in cases {
        let outcome = fleet.template("app", &with_value(&braced(expression))).run("kweave render");
        assert_eq!(outcome.code, Some(1), "{expression} gave {}", fleet.applied("a"));
        outcome.mentioning(&["data.value", words]);
    }
}

#[test]
fn bool_reads_words() {
    give(&[
        ("['false', 'No', 'OFF', '0', '', 0, none, false] | map('bool') | list", json!(vec![false; 8])),
        ("['true', 'Yes', 'ON', '1', 1, true] | map('bool') | list", json!(vec![true; 6])),
    ]);
    fail(&[
        ("'maybe' | bool", "bool cannot read \"maybe\""),
        ("size | bool", "bool cannot read \"10\""),
        ("nope | bool", "undefined"),
    ]);
}

#[test]
fn text_is_not_ordered_against_a_number() {
    let orderings = [
        "size > 9",
        "9.5 <= size",
        "size < 20 < 30",
        "1 < 2 < size",
        "'10' >= 9",
        "size is gt 9",
        "[size] | select('<', 3) | list",
        "[size, 3] | max",
        "[{'n': size}, {'n': 3}] | sort(attribute='n')",
        "[1, size] < [1, 2]",
    ];
    fail(&orderings.map(|expression| (expression, "`| int` or `| float`")));
    fail(&[("nope < 3", "undefined"), ("1 < nope < 3", "undefined")]);
    give(&[
        ("size | int > 9", json!(true)),
        ("size > '9'", json!(false)),
        ("'é' 'a' < 'éb' < 'éc'[0] ~ 'd'", json!(true)),
        ("[9 < size | int < 11, 11 < size | int < 12, 9 < size | int < 10]", json!([true, false, false])),
        ("[size | float <= 10, size | int >= 11, size | int is lessthan 11]", json!([true, false, true])),
        ("size != 10 != size", json!(true)),
        ("[size | int, 3] | min", json!(3)),
        ("[{'n': 2}, {'n': 3}] | sort(attribute='n', reverse=true)", json!([{"n": 3}, {"n": 2}])),
    ]);
}

#[test]
fn base64_goes_both_ways() {
    give(&[
        ("'né?>' | b64encode", json!("bsOpPz4=")),
        ("10 | b64encode", json!("MTA=")),
        (r"'bsOp\nPz4=\n' | b64decode", json!("né?>")),
    ]);
    fail(&[
        ("'not base64!' | b64decode", "is not base64"),
        ("'/w==' | b64decode", "not UTF-8"),
        ("[1] | b64encode", "takes text"),
        ("nope | b64encode", "undefined"),
    ]);
}

#[test]
fn toyaml_reads_back_as_the_same_data() {
    give(&[("{'a': {'b': 1, 'c': 'no'}} | toyaml", json!("a:\n  b: 1\n  c: \"no\""))]);
    let mut values: Vec<_> = AWKWARD.iter().map(|text| json!({"list": [1, true], "last": text})).collect();
    values.extend([json!("two\nlines\n"), json!([]), json!(1.5)]);
    for (value, text) in values.iter().zip(results(values.iter().map(|value| format!("{value} | toyaml")))) {
        assert_eq!(data(text.as_str().unwrap())[0], *value);
    }
    fail(&[("{'a': nope} | toyaml", "undefined")]);
}

#[test]
fn regex_replace_takes_groups_in_either_spelling() {
    give(&[
        ("'eu/West 1' | regex_replace('[^a-z0-9]+', '-')", json!("eu-est-1")),
        (r"'a-1' | regex_replace('(\\w)-(\\d)', '\\2_\\1')", json!("1_a")),
        ("'a-1' | regex_replace('(.)-(.)', '$2_$1')", json!("1_a")),
        (r"'a-1' | regex_replace('(?P<n>[0-9])(x)?', '${n}\\g<n>$2$$ $x')", json!("a-11$ $x")),
        ("size | regex_replace('^', 'n')", json!("n10")),
    ]);
    fail(&[
        ("'a' | regex_replace('(', '')", "is not a regular expression"),
        ("'a' | regex_replace('a', '$5')", "has no group 5"),
        (r"'a' | regex_replace('(a)', '\1')", "control character"),
        ("('a' * 9999) | regex_replace('a', 'b' * 9999)", "too large"),
    ]);
}

#[test]
fn addresses_are_numbered_within_a_network() {
    give(&[
        ("site.metadata['Site.net'] | cidrsubnet(8, size) | cidrhost(1)", json!("10.20.10.1")),
        ("cidrhost('10.12.112.7/20', 268)", json!("10.12.113.12")),
        ("cidrhost('10.0.0.0/24', -2)", json!("10.0.0.254")),
        ("cidrhost('::/0', -1)", json!("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff")),
        ("cidrsubnet('::/0', 0, 0)", json!("::/0")),
        ("cidrsubnet('fd00:1::/56', 16, 162)", json!("fd00:1:0:0:a200::/72")),
    ]);
    fail(&[
        ("cidrhost('10.0.0.0/24', 256)", "its hosts are 0 to 255"),
        ("cidrhost('10.0.0.0/24', -257)", "has no host -257"),
        ("cidrhost('10.0.0.0', 1)", "takes a network"),
        ("cidrhost('10.0.0.0/8', 1.5)", "takes a whole number"),
        ("cidrsubnet('10.0.0.0/24', 9, 0)", "it has 8 left"),
        ("cidrsubnet('10.0.0.0/24', 2, 4)", "its subnets are 0 to 3"),
    ]);
}

#[test]
fn addresses_agree_with_pythons() {
    if !has_tools(&["python3"]) {
        return;
    }
    let mut random = fastrand::Rng::with_seed(14);
    let (mut ours, mut script) = (Vec::new(), "from ipaddress import ip_network\n".to_owned());
    for _ in 0..100 {
        let (address, bits) = match random.bool() {
            true => (std::net::Ipv4Addr::from_bits(random.u32(..)).to_string(), 32),
            false => (std::net::Ipv6Addr::from_bits(random.u128(..)).to_string(), 128),
        };
        let (length, added) = (random.u32(0..=bits - 9), random.u32(0..=6));
        let (subnet, host) = (random.u32(..1 << added), random.i32(-8..8));
        ours.push(format!("'{address}/{length}' | cidrsubnet({added}, {subnet}) | cidrhost({host})"));
        script += &format!(
            "print(list(ip_network('{address}/{length}', False).subnets({added}))[{subnet}][{host}])\n"
        );
    }
    let theirs = on_one_site("").pipe("python3", script).success();
    assert_eq!(results(ours), theirs.lines().collect::<Vec<_>>());
}
