//! `kweave images`, on repositories as people have them.

mod charts;
mod commands;
mod file_forms;
mod files;
mod kustomize;
mod limits;

use crate::functions::cases::check_all;
use crate::support::Scratch;

const MIRROR: &str = "kweave images mirror --to m.io";

fn pod(name: &str, image: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n  - image: {image}\n"
    )
}

/// Runs a command that must succeed, and then change nothing a second time. Gives its warnings.
#[track_caller]
fn settles(scratch: &Scratch, command: &str) -> String {
    let outcome = scratch.run(command);
    let warnings = outcome.stderr.clone();
    outcome.success();
    let files = scratch.files();
    scratch.run(command).success();
    assert!(scratch.files() == files, "a second `{command}` changed a file");
    warnings
}

/// Runs a command that must fail with `words`, and change no file.
#[track_caller]
fn refused(scratch: &Scratch, command: &str, words: &[&str]) {
    let before = scratch.files();
    scratch.run(command).failure(words);
    assert!(scratch.files() == before, "`{command}` changed a file");
}

/// The images in what a build command prints.
#[track_caller]
fn built(scratch: &Scratch, command: &str) -> Vec<String> {
    let output = scratch.run(command).success();
    output.lines().filter_map(|line| Some(line.split_once("image: ")?.1.trim_matches('"').into())).collect()
}

#[test]
fn shapes() {
    check_all("repository");
}
