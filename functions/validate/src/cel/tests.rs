use serde_json::json;

use super::*;

fn outcome(expression: &str) -> Result<bool, Failure> {
    let mut scope = Scope::new();
    scope.set("data", plain(&json!({"list": [1, 2, 3], "map": {"a": [1]}, "nothing": null})));
    scope.set("cluster", Box::new(Map::of_keys(vec![("user", Err(Failure::unknown("ask the cluster")))])));
    Expression::new(expression).holds(&scope)
}

/// `tests/it/validate/policies.rs` has a real API server evaluate the same lines.
#[test]
fn what_holds_on_the_server_holds_here() {
    let lines = include_str!("../../../../testdata/validate/true-expressions.txt").lines();
    let wrong: Vec<_> =
        lines.map(|line| (line, outcome(line))).filter(|(_, found)| *found != Ok(true)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The server of Kubernetes 1.34 refuses a new policy that calls these, so it cannot confirm them.
#[test]
fn lists_have_the_functions_of_later_releases() {
    for expression in [
        "[2, 1, 2].distinct().sort() == [1, 2]",
        "[[1], [2]].flatten() == [1, 2]",
        "['bb', 'a'].sortBy(s, size(s)) == ['a', 'bb']",
    ] {
        assert_eq!(outcome(expression), Ok(true), "{expression}");
    }
}

#[test]
fn a_resources_lists_and_maps_equal_written_ones() {
    let expression =
        "[1, 2, 3] == data.list && data.map == {'a': [1]} && data.map.a in [[1]] && [2] != data.map.a";
    assert_eq!(outcome(expression), Ok(true));
}

#[test]
fn an_unknown_counts_only_where_it_decides() {
    let unknown = Err(Failure::unknown("ask the cluster"));
    assert_eq!(outcome("cluster.user == 'a' || true"), Ok(true));
    assert_eq!(outcome("cluster.user == 'a' && false"), Ok(false));
    for expression in ["cluster.user == 'a'", "has(cluster.user)", "cluster.user == 'a' || data.missing"] {
        assert_eq!(outcome(expression), unknown, "{expression}");
    }
    for expression in ["authorizer.path('/').check('get').allowed()", "novel(1) || data.missing", "1 +"] {
        assert!(matches!(outcome(expression), Err(Failure::Unknown(_))), "{expression}");
    }
    assert_eq!(outcome("data.missing"), Err(Failure::Error("no such key: missing".into())));
}

#[test]
fn no_expression_runs_away() {
    // A test's own thread has a quarter of the stack that each of kweave's has.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(assert_each_is_too_costly);
    thread.unwrap().join().unwrap();
}

fn assert_each_is_too_costly() {
    let doubled = |step: &str| format!("size(['ab']{}) > 0", format!(".map(a, {step})").repeat(40));
    for expression in [
        "lists.range(1000).all(a, lists.range(1000).all(b, lists.range(1000).map(c, c) != [])) || true"
            .into(),
        "size(lists.range(50000).distinct()) > 0".into(),
        doubled("a + a"),
        doubled("[a, a]"),
        doubled("a.replace('', a)"),
        doubled("a.split('').join(a + a)"),
    ] {
        assert_eq!(outcome(&expression), Err(Failure::TooCostly), "{expression}");
    }
}
