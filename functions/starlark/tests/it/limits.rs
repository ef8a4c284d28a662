//! Endless and greedy scripts.

use crate::support::{WEB, run, run_as};

const SHARED_TREE: &str = "a, b = [], []\nfor _ in range(80): a, b = [a, a], [b, b]\n";

/// The command with this `setting`, and too little memory for a limit that acts late.
fn capped(setting: &str) -> String {
    format!("ulimit -v 1000000; {setting} kweave-starlark")
}

#[test]
fn endless_scripts_end() {
    for script in
        ["while True: pass", "for _ in range(2000000000): pass", "[0 for _ in range(2000000000) if False]"]
    {
        run_as(&capped("KWEAVE_MAX_STARLARK_STEPS=5000"), script, WEB)
            .refusal(&["run.yaml", "KWEAVE_MAX_STARLARK_STEPS"]);
    }
    run_as(&capped(""), "def f(n): return f(n + 1) + 1\nf(0)", WEB)
        .refusal(&["KWEAVE_MAX_STARLARK_CALL_DEPTH"]);
    run_as(&capped(""), "def f(n): return sorted([n], key = f)\nf(0)", WEB)
        .refusal(&["KWEAVE_MAX_STARLARK_CALL_DEPTH"]);
    run_as(&capped(""), &format!("x = {}1{}", "[".repeat(200_000), "]".repeat(200_000)), WEB)
        .refusal(&["too deeply"]);
}

#[test]
fn one_endless_step_ends() {
    run_as(&capped("KWEAVE_MAX_STARLARK_SECONDS=1"), &format!("{SHARED_TREE}print(a == b)"), WEB)
        .refusal(&["KWEAVE_MAX_STARLARK_SECONDS"]);
}

#[test]
fn greedy_scripts_end_also_under_a_cap_on_memory() {
    for command in ["kweave-starlark", "ulimit -v 400000; kweave-starlark"] {
        for script in [
            "s = 'x' * 2000000000",
            "s = [0] * 2000000000",
            "s = list(range(2000000000))",
            "s = 'x'\nwhile True: s += s",
            "s = 'x' * 100000\ns.replace('x', s)",
        ] {
            run_as(&format!("export KWEAVE_MAX_STARLARK_MEMORY_MIB=64; {command}"), script, WEB)
                .refusal(&["run.yaml", "KWEAVE_MAX_STARLARK_MEMORY_MIB"]);
        }
    }
    run_as("ulimit -v 400000; kweave-starlark", "s = 'x' * 450000000", WEB).refusal(&["too much memory"]);
}

#[test]
fn output_is_bounded() {
    for script in
        ["while True: print('x' * 1000)", &format!("{SHARED_TREE}ctx.resource_list['items'][0]['x'] = a")]
    {
        run_as(&capped("KWEAVE_MAX_STARLARK_ADDED_BYTES=10000"), script, WEB)
            .refusal(&["KWEAVE_MAX_STARLARK_ADDED_BYTES"]);
    }
}

#[test]
fn patterns_neither_backtrack_nor_grow_without_bound() {
    let load = "load('re.star', 're')\n";
    assert_eq!(run(&format!("{load}print(re.search('(a+)+$', 'a' * 10000 + 'b'))"), WEB).stderr, "None\n");
    run(&format!("{load}re.compile('((a{{1000}}){{1000}}){{1000}}')"), WEB).refusal(&["size limit"]);
}
