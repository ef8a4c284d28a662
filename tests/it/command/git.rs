//! The commands that ask Git, in the surroundings that change Git's answers.

use super::TEMPLATE;
use crate::support::{Scratch, has_tools};

/// Each answer is wrong if Git takes `edge` for the top of the work tree.
const QUESTIONS: &str = "\
kweave review --since HEAD -o json > \"$ANSWERS/review\" &&
kweave images list -o name > \"$ANSWERS/images\" &&
kweave index";

/// A repository in `main`, with a shipped fleet in `main/edge`, a tracked file that an ignore rule
/// matches, and two keys in the overlay file.
fn repository() -> Option<Scratch> {
    if !has_tools(&["git"]) {
        return None;
    }
    let scratch = Scratch::new();
    scratch.run("mkdir main && cd main && kweave init edge").success();
    let pod =
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{image: x.io/tracked:1}]}\n";
    scratch.write("main/edge/out/pod.yaml", pod).write("main/.gitignore", "out/\n");
    let script = "cd main/edge && kweave meta set site lab Owner=ann Rack=x && \
        kweave render && cd .. && git init -q -b main && \
        git config user.name ann && git config user.email ann@example.com && \
        git add -A && git add -f edge/out && git commit -qm start";
    scratch.run(script).success();
    Some(scratch)
}

/// Runs `script`, which must ask the [`QUESTIONS`] in `fleet`, after a committed key was taken out of the file.
#[track_caller]
fn check_answers(scratch: &Scratch, fleet: &str, script: &str) {
    scratch.run(&format!("kweave index {fleet}")).success();
    scratch.edit(&format!("{fleet}/metadata-overlay.yaml"), "    Rack: x\n", "");
    scratch.edit(&format!("{fleet}/{TEMPLATE}"), "nginx:1.27", "nginx:1.28");
    scratch.run(&format!("export ANSWERS=\"$PWD\" && {script}")).success();

    let review: serde_json::Value = serde_json::from_str(&scratch.read("review")).unwrap();
    assert_eq!(review["groups"][0]["kind"], "change", "{review}");
    assert!(scratch.read("images").contains("x.io/tracked:1"));
    assert!(!scratch.read(&format!("{fleet}/metadata-overlay.yaml")).contains("Rack"));
}

#[test]
fn a_hook_of_a_linked_worktree_works_in_a_subdirectory() {
    let Some(scratch) = repository() else { return };
    scratch.write(
        "main/.git/hooks/pre-commit",
        format!("#!/bin/sh\ntest -n \"$GIT_DIR\" && cd edge && {QUESTIONS}\n"),
    );
    scratch.run("chmod +x main/.git/hooks/pre-commit && git -C main worktree add -q ../linked").success();
    check_answers(&scratch, "linked/edge", "cd linked/edge && git commit -qam change");
}

#[test]
fn a_named_repository_and_work_tree_are_followed() {
    let Some(scratch) = repository() else { return };
    // The empty repository is the one that Git would find by itself.
    scratch.run("mv main/.git apart.git && git init -q").success();
    let script = format!("cd main/edge && export GIT_DIR=../../apart.git GIT_WORK_TREE=.. && {QUESTIONS}");
    check_answers(&scratch, "main/edge", &script);
    let from_above = "GIT_DIR=apart.git GIT_WORK_TREE=main kweave images list -o name main/edge";
    assert!(scratch.run(from_above).success().contains("x.io/tracked:1"));
}

#[test]
fn gits_own_advice_about_another_users_repository_is_passed_on() {
    let Some(scratch) = repository() else { return };
    let run = |arguments: &str| {
        let stranger = "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null";
        scratch.run(&format!("{stranger} kweave -C main/edge {arguments}"))
    };
    run("review --since HEAD").failure(&["safe.directory"]);
    run("images list").mentioning(&["warning", "safe.directory"]).success();
    run("dashboard").mentioning(&["warning", "safe.directory"]).success();
}
