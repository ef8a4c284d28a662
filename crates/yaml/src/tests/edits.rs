use super::parse;
use crate::{Change, Value};

#[track_caller]
fn check(before: &str, change: Change, after: &str) {
    assert_eq!(parse(before).apply(&change).unwrap().text(), after);
}

fn set<'a>(path: &[&'a str], text: &'a str) -> Change<'a> {
    Change::set(text).at(path)
}

#[test]
fn a_new_key_goes_last_in_the_style_of_its_mapping() {
    check(
        "a:\n    b: 1\n      # of b\n\n# of c\nc: 2\n",
        set(&["a", "x", "z"], "v"),
        "a:\n    b: 1\n      # of b\n    x:\n        z: v\n\n# of c\nc: 2\n",
    );
    check("a: {b: 1}", set(&["a", "x"], "v"), "a: {b: 1, x: v}");
    check("a: {\n  b: 1 # one\n  }\n", set(&["a", "x"], "v"), "a: {\n  b: 1, # one\n  x: v\n  }\n");
    check("a: ~ # none\r\nb: 1\r\n", set(&["a", "x"], "v"), "a: # none\r\n  x: v\r\nb: 1\r\n");
    check("a: 1\rb: 2", set(&["x"], "v"), "a: 1\rb: 2\rx: v");
}

#[test]
fn a_dash_in_brackets_is_quoted_only_if_a_space_comes_to_follow_it() {
    let remove_last =
        || Change::Items { changed: vec![(2, Change::Remove)], inserted: Vec::new() }.at(&["run"]);
    check("run: [cat, -, a]", remove_last(), "run: [cat, -]");
    check("run: [ cat, -, a ]", remove_last(), "run: [ cat, \"-\" ]");
}

#[test]
fn a_key_that_its_escapes_make_long_is_explicit() {
    let (key, written) = ("\u{8}".repeat(200), "\\u0008".repeat(200));
    check("a: 1\n", set(&[&key], "v"), &format!("a: 1\n? \"{written}\"\n: v\n"));
    check("{a: 1}", set(&[&key], "v"), &format!("{{a: 1, ? \"{written}\": v}}"));
}

#[test]
fn json_keeps_its_own_spacing() {
    check("{\"a\":1}", set(&["b", "c"], "v"), "{\"a\":1,\"b\":{\"c\":\"v\"}}");
    check(
        "{\n\t\"a\": 1\n}\n",
        set(&["b", "c"], "v"),
        "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": \"v\"\n\t}\n}\n",
    );
}

#[test]
fn nothing_is_written_after_a_block_scalar_that_ends_the_text() {
    check("a: 1\nb: |\n  text", set(&["x"], "v"), "a: 1\nx: v\nb: |\n  text");
}

#[test]
fn a_replaced_scalar_keeps_its_quoting_and_comment() {
    check("a:   'old'  # why\n", set(&["a"], "it's"), "a:   'it''s'  # why\n");
    check("a: >-\n  old\n", set(&["a"], "new"), "a: >-\n  new\n");
    check("a: !!str old\n", set(&["a"], "new"), "a: !!str new\n");
}

#[test]
fn an_item_that_becomes_a_collection_keeps_its_comment() {
    let set_first = |value| Change::Items { changed: vec![(0, Change::Set(value))], inserted: Vec::new() };
    check("- old # why\n", set_first(Value::sequence(["a"])), "- # why\n  - a\n");
    check("- old # why\n", set_first(Value::mapping([("a", "b"), ("c", "d")])), "- # why\n  a: b\n  c: d\n");
}

#[test]
fn an_anchor_in_a_merge_can_go_together_with_its_alias() {
    let change = Change::Entries(vec![("a".into(), Change::Remove), ("copy".into(), Change::Remove)]);
    check("<<: &base {a: 1, b: 2}\ncopy: *base\nc: 3\n", change, "b: 2\nc: 3\n");
}

#[test]
fn a_string_is_quoted_if_any_reader_could_take_it_for_something_else() {
    let ambiguous = "y N yEs no on OFF true False null ~ 2024-05-01 2024-5-1T10:00:00Z 1e3 12e03 0o14 012 089 0x1F 0b11 1_000 1.10 1. .5 +1 12:30 .inf -.Inf .nan =";
    for text in ambiguous.split(' ').chain([""]) {
        check("a: old\n", set(&["a"], text), &format!("a: \"{text}\"\n"));
    }
    for text in ["v1.10", "1.2.3", "100m", "7e3f", "web:2", "nope", ".", "2024-05", "--flag"] {
        check("a: old\n", set(&["a"], text), &format!("a: {text}\n"));
    }
}

#[test]
fn only_the_alias_concerned_is_written_out() {
    let shared = "a: &l\n  k: v # note\nb: *l\nc: *l\n";
    let both = Change::entries([("a", set(&["x"], "1a")), ("c", set(&["x"], "1a"))]);
    check(shared, both, "a: &l\n  k: v # note\n  x: 1a\nb:\n  k: v # note\nc: *l\n");
    check(shared, set(&["c", "k"], "w"), "a: &l\n  k: v # note\nb: *l\nc:\n  k: w # note\n");
    check("a: &i old\nb: *i\n", Change::Remove.at(&["a"]), "b: old\n");
}

#[test]
fn a_merge_key_stays_unless_the_change_would_leak_through_it() {
    let merged = "a: &l {k: v}\nb:\n  <<: *l\n  own: 1\n";
    let both = Change::entries([("a", set(&["k"], "w")), ("b", set(&["k"], "w"))]);
    check(merged, both, "a: &l {k: w}\nb:\n  <<: *l\n  own: 1\n");
    check(merged, set(&["b", "k"], "w"), "a: &l {k: v}\nb:\n  <<: *l\n  own: 1\n  k: w\n");
    check(merged, set(&["a", "k"], "w"), "a: &l {k: w}\nb:\n  k: v\n  own: 1\n");
    check("a: &l {k: v}\nb:\n  k: hidden\n  <<: *l\n", set(&["b", "k"], "w"), "a: &l {k: v}\nb:\n  k: w\n");
}

#[test]
fn a_copy_takes_its_comments_to_the_new_indentation() {
    let source =
        parse("# why\nlimits: # per pod\n    # measured\n    cpu: 1 # cores\n    note: |\n        text\n");
    let entry = source.root().entries().next().unwrap();
    let change = Change::entries([(entry, Change::Set(Value::Copy(entry.value)))]).at(&["spec"]);
    let copied = "spec:\n  a: 1\n  # why\n  limits: # per pod\n    # measured\n    cpu: 1 # cores\n    note: |\n        text\n";
    check("spec:\n  a: 1\n", change, copied);
}

#[test]
fn removing_the_first_key_of_an_item_moves_the_next_one_up() {
    let change = Change::any_items(vec![(0, Change::Remove.at(&["a"]))]).unwrap().at(&["list"]);
    check("list:\n- a: 1\n  b: 2\n", change, "list:\n- b: 2\n");
}

#[test]
fn editing_a_duplicate_key_names_both_lines() {
    let error = parse("m:\n  k: 1\n  j: 2\n  k: 3\n").apply(&set(&["m", "k"], "v")).err().unwrap();
    assert_eq!(
        error.to_string(),
        "line 4: m: duplicate key \"k\", on line 2 and on line 4; remove one of them"
    );
}
