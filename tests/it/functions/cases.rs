//! Runs `testdata/<function>/*.case`.
//!
//! A case is a line of purpose, a `$` command, then sections that begin with `-- name --`:
//!
//! - `diff` is input and output at once: `<` lines are only in the input, `>` lines only in the
//!   output. They are compared by byte, with LF and with CRLF.
//! - `input` with `data`, `json` or `last` (one appended document) compares data.
//! - `stderr` lists words that standard error must hold. Without it, standard error must be empty.
//! - `fails` does the same for a run that must fail, and `message` is its exact standard error.
//! - A section named like a file is written beside the command.
//!
//! Every result must survive a second run unchanged.

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use serde_json::Value;

use crate::support::{Scratch, data, project};

fn sections(text: &str) -> BTreeMap<&str, String> {
    let (mut sections, mut name) = (BTreeMap::<_, String>::new(), "head");
    for line in text.lines() {
        match line.strip_prefix("-- ").and_then(|line| line.strip_suffix(" --")) {
            Some(next) => _ = sections.entry(std::mem::replace(&mut name, next)).or_default(),
            None => sections.entry(name).or_default().extend([line, "\n"]),
        }
    }
    if let Some(diff) = sections.remove("diff") {
        for (name, other) in [("input", '>'), ("output", '<')] {
            let lines = diff.lines().filter(|line| !line.starts_with(other));
            sections.insert(name, lines.flat_map(|line| [line.get(2..).unwrap_or_default(), "\n"]).collect());
        }
    }
    sections
}

fn check(text: &str) {
    let sections = sections(text);
    let command = sections["head"].lines().find_map(|line| line.strip_prefix("$ ")).unwrap();
    let words = |name| sections.get(name).map_or(Vec::new(), |text| text.lines().collect());
    let (scratch, input) = (Scratch::new(), &sections["input"]);
    for (name, content) in sections.iter().filter(|(name, _)| name.contains('.')) {
        scratch.write(name, content);
    }

    let outcome = scratch.pipe(command, input);
    if sections.contains_key("fails") || sections.contains_key("message") {
        let outcome = outcome.failure(&words("fails"));
        sections.get("message").inspect(|message| assert_eq!(outcome.stderr, **message));
        return assert_eq!(outcome.stdout, b"");
    }
    assert!(sections.contains_key("stderr") || outcome.stderr.is_empty(), "{}", outcome.stderr);
    let output = outcome.mentioning(&words("stderr")).success();
    if let Some(wanted) = sections.get("output") {
        assert!(output == *wanted, "the output is:\n{output}");
        let crlf = |text: &str| text.replace('\n', "\r\n");
        assert_eq!(scratch.pipe(command, crlf(input)).success(), crlf(wanted));
    } else if let Some(wanted) = sections.get("json") {
        let json = |text| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(json(&output), json(wanted));
    } else if let Some(last) = sections.get("last") {
        assert_eq!(data(&output), [data(input), data(last)].concat());
    } else {
        assert_eq!(data(&output), data(&sections["data"]));
    }
    assert_eq!(scratch.pipe(command, &output).success(), output, "the second run");
}

/// Every case in a directory below `testdata`.
pub fn check_all(directory: &str) {
    let paths = project().join("testdata").join(directory).read_dir().unwrap();
    let mut paths: Vec<_> = paths.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "case"));
    assert!(!paths.is_empty());
    paths.retain(|path| {
        let outcome = catch_unwind(|| check(&std::fs::read_to_string(path).unwrap()));
        outcome.inspect_err(|_| eprintln!("in {}", path.display())).is_err()
    });
    assert!(paths.is_empty(), "{} cases failed", paths.len());
}

#[test]
fn images() {
    check_all("images");
}

#[test]
fn labels() {
    check_all("labels");
}

#[test]
fn annotations() {
    check_all("annotations");
}

#[test]
fn metadata() {
    check_all("metadata");
}

#[test]
fn merge() {
    check_all("merge");
}

#[test]
fn errors() {
    check_all("errors");
}
