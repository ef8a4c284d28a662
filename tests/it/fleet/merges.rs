//! Branches and merges, with real Git.

use super::builder::*;
use crate::support::{Scratch, has_tools};

pub const TEMPLATE: &str = "templates/app/app.yaml";
const DEPLOYED: &str = "deployments/a/p-app/app.yaml";
pub const OUTPUT: &str = "clusters/a/p-app/app.yaml";
pub const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n\
                        data:\n  log: info\n  gap1: x\n  size: small\n  gap2: x\n  zone: north\n";

/// Rendered, approved and committed on `main`, with a branch `other`.
pub fn committed(settings: &str) -> Option<Fleet> {
    let fleet = has_tools(&["git"]).then(|| Fleet::of(SETTINGS))?;
    fleet.settings(settings).start_git();
    ship(&fleet);
    fleet.run("git branch other").success();
    Some(fleet)
}

pub fn ship(fleet: &Fleet) {
    fleet
        .run("kweave render && kweave approve '*' && kweave render && git add -A && git commit -qm change")
        .success();
}

/// Ships some edits of the template on each branch, and ends on `main`.
pub fn ship_on_both(fleet: &Fleet, on_other: &[(&str, &str)], on_main: &[(&str, &str)]) {
    for (branch, edits) in [("other", on_other), ("main", on_main)] {
        fleet.run(&format!("git checkout -q {branch}")).success();
        for (old, new) in edits {
            fleet.edit(TEMPLATE, old, new);
        }
        ship(fleet);
    }
}

#[test]
fn an_output_with_two_approved_changes_stays_and_fails_the_checks_until_it_is_approved() {
    for merge in [
        "git merge other",
        "git merge -X theirs other",
        "git merge --squash other",
        "git merge other; git commit -qam markers",
    ] {
        let Some(fleet) = committed("autoApprove: false") else { return };
        ship_on_both(&fleet, &[("info", "warn")], &[("small", "large")]);
        fleet.run(merge);
        let merged = fleet.read(OUTPUT);
        assert!(merged.contains("warn") && merged.contains("large"), "{merge}");
        fleet.warns(&["changed the approved output of 2 deployments: a/p-app, b/p-app"]);
        fleet.expect("a/p-app", "AwaitingApproval", "not the ones that were approved");
        fleet.fails_checks();
        assert!(fleet.run("kweave review").success().contains("a/p-app"), "{merge}");
        ship(&fleet);
        fleet.passes_checks();
        assert_eq!(fleet.read(OUTPUT), merged, "{merge}");
    }
}

#[test]
fn a_shallow_clone_and_a_copy_without_git_render_what_the_repository_does() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    ship_on_both(&fleet, &[("info", "warn")], &[("small", "large")]);
    fleet.run("git merge -X theirs other").success();
    let origin = fleet.path("").display().to_string();
    let copies = ["", " && rm -rf .git"].map(|then| {
        let copy = Scratch::new();
        copy.run(&format!("git clone -q --depth 1 'file://{origin}' .{then} && kweave render")).success();
        copy.files()
    });
    fleet.render();
    assert!(copies.iter().all(|copy| *copy == fleet.files()));
}

#[test]
fn a_conflict_in_a_template_is_named_and_one_reset_settles_its_copies() {
    let Some(fleet) = committed("") else { return };
    ship_on_both(&fleet, &[("info", "warn"), ("north", "south")], &[("info", "debug"), ("small", "large")]);
    fleet.run("git merge other");
    let stderr = fleet.refuses(&[TEMPLATE, "merge conflict on line 6"]).stderr;
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    let copy = fleet.read(DEPLOYED);
    fleet.template("app", &SETTINGS.replace("info", "error"));
    fleet.run("kweave render").failure(&["conflict markers stay in 2 deployments", "kweave reset"]);
    fleet.expect("a/p-app", "Diverged", "merge conflict");
    assert_eq!(fleet.read(DEPLOYED), copy);
    fleet.run("kweave reset '*'").success();
    fleet.renders_quietly();
    fleet.expect("a/p-app", "Scheduled", "");
    assert_eq!(fleet.applied("a")["log"], "error");
}

#[test]
fn a_conflict_in_a_hand_edit_is_named_until_the_edit_is_given_up() {
    let Some(fleet) = committed("") else { return };
    fleet.edit(DEPLOYED, "info", "mine").run("git commit -qam edit && git checkout -q other").success();
    fleet.edit(TEMPLATE, "info", "warn");
    ship(&fleet);
    fleet.run("git merge main");
    fleet.refuses(&[DEPLOYED, "kweave reset a/p-app"]);
    fleet.run("kweave reset a/p-app").success();
    fleet.renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "warn");
}

#[test]
fn a_hand_edit_that_the_template_takes_over_is_no_longer_one() {
    let fleet = Fleet::of(SETTINGS);
    fleet.render();
    fleet.edit(DEPLOYED, "info", "mine").edit(TEMPLATE, "small", "large").warns(&["kweave reset a/p-app"]);
    fleet.expect("a/p-app", "Diverged", "edited by hand");
    fleet.template("app", &SETTINGS.replace("info", "mine")).renders_quietly();
    fleet.expect("a/p-app", "Scheduled", "");
}

#[test]
fn an_approval_in_flight_covers_only_its_data() {
    for strategy in ["", "-X ours", "-X theirs"] {
        let Some(fleet) = committed("autoApprove: false") else { return };
        let save = "kweave render && git commit -qam change";
        fleet.edit(TEMPLATE, "info", "seen").run(&format!("{save} && git checkout -qB other")).success();
        fleet.claim("a/p-app").run("git commit -qam approve && git checkout -q main").success();
        fleet.edit(TEMPLATE, "seen", "unseen").run(&format!("{save}; git merge {strategy} other"));
        fleet.render();
        fleet.expect("a/p-app", "AwaitingApproval", "");
        assert_eq!(fleet.applied("a")["log"], "info");
    }
}

#[test]
fn nobody_approves_an_empty_diff_but_an_approval_can_be_taken_back() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    fleet.edit(TEMPLATE, "warn", "info").render();
    fleet.expect("a/p-app", "Scheduled", "");

    fleet.edit("deployments/b/p-app/nephio-deployment.yaml", CLAIM[1], CLAIM[0]).render();
    fleet.site("b", "tier: edge, owner: new").render();
    fleet.expect("b/p-app", "AwaitingApproval", "");

    fleet.run("mv templates/app templates/shop").success();
    fleet.edit("topologies/main/topology.yaml", "templateId: app", "templateId: shop").render();
    fleet.expect("a/p-app", "Scheduled", "");
    assert_eq!(fleet.status("a/p-app")["scheduledTemplate"], "shop");
}

#[test]
fn an_output_whose_owner_a_merge_has_dropped_is_mixed() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    fleet.write("clusters/a/p-app/app.yaml", SETTINGS.replace("info", "unseen"));
    fleet.warns(&["changed the approved output of 1 deployment: a/p-app"]);
    assert_eq!(fleet.applied("a")["log"], "unseen");
    ship(&fleet);
    assert_eq!(fleet.applied("a")["log"], "warn");
}

#[test]
fn a_mixed_output_is_noticed_even_if_the_merge_has_dropped_every_seal() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    fleet.edit("clusters/a/p-app/app.yaml", "small", "unseen");
    fleet.run(
        "grep -v -e approvedObjects -e scheduledTemplate schedule.yaml >lines && mv lines schedule.yaml",
    );
    fleet.warns(&["changed the approved output", "a/p-app"]);
    fleet.unchanged_by("kweave render --check").failure(&["a/p-app"]);
    assert_eq!(fleet.applied("a")["size"], "unseen");
}

#[test]
fn a_record_that_a_merge_has_doubled_is_kept_once() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    let file = "deployments/a/p-app/nephio-deployment.yaml";
    let state = fleet.read(file);
    let record = state.lines().find(|line| line.contains("earlier-approval")).unwrap();
    for added in [record.to_owned(), format!("<<<<<<< HEAD\n{record}\n=======\n>>>>>>> other")] {
        fleet.write(file, state.replace("  annotations:\n", &format!("  annotations:\n{added}\n")));
        fleet.renders_quietly();
        assert_eq!(fleet.read(file).matches("earlier-approval").count(), 1);
        fleet.expect("a/p-app", "AwaitingApproval", "");
    }
}

#[test]
fn an_output_that_git_takes_for_a_renamed_file_of_a_deployment_is_settled_by_an_approval() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    let owned = fleet.read("clusters/a/p-app/app.yaml");
    fleet.write(
        "clusters/a/p-app/app.yaml",
        format!("<<<<<<< HEAD\n{SETTINGS}=======\n{owned}>>>>>>> other\n"),
    );
    fleet.run("kweave render").failure(&["conflict markers stay in the output of 1 deployment"]);
    fleet.run("kweave approve a/p-app").success();
    fleet.renders_quietly();
    assert_eq!(fleet.read(OUTPUT), owned.replace("info", "warn"));
}

/// `other` has `log: warn`, and `main`, which is checked out, has `size: large`.
fn with_two_changes() -> Option<Fleet> {
    let fleet = committed("")?;
    ship_on_both(&fleet, &[("info", "warn")], &[("small", "large")]);
    Some(fleet)
}

#[test]
fn mixed_lines_are_no_hand_edit_if_the_inputs_give_them_and_otherwise_in_doubt() {
    for operation in [
        "git merge -X ours other",
        "git merge -X theirs --no-commit other",
        "git merge -s resolve other",
        "git rebase -X ours other",
        "git rebase -X theirs other",
        "git cherry-pick -X theirs other",
        "git merge -X ours other && git commit -qm note --allow-empty && git rebase -X ours other",
    ] {
        for is_rendered_at_once in [true, false] {
            let Some(fleet) = with_two_changes() else { return };
            fleet.run(operation);
            if is_rendered_at_once {
                fleet.renders_quietly();
            }
            fleet.edit(TEMPLATE, "warn", "error");
            if !is_rendered_at_once {
                reset_what_is_in_doubt(&fleet);
            }
            fleet.renders_quietly();
            fleet.expect("a/p-app", "Scheduled", "");
            let applied = fleet.applied("a");
            assert_eq!([&applied["log"], &applied["size"]], ["error", "large"], "{operation}");
        }
    }
}

#[track_caller]
fn reset_what_is_in_doubt(fleet: &Fleet) {
    let before = fleet.read(DEPLOYED);
    fleet.warns(&["kweave reset a/p-app"]);
    fleet.expect("a/p-app", "Diverged", "");
    assert_eq!(fleet.read(DEPLOYED), before);
    fleet.run("kweave reset '*'").success();
}

#[test]
fn so_are_those_that_a_revert_has_mixed() {
    let Some(fleet) = committed("") else { return };
    for (old, new) in [("info", "warn"), ("small", "large")] {
        ship(fleet.edit(TEMPLATE, old, new));
    }
    fleet.run("git revert -X theirs HEAD~").success();
    reset_what_is_in_doubt(fleet.edit(TEMPLATE, "north", "south"));
    fleet.renders_quietly();
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("a")["zone"]], ["info", "south"]);
}

#[test]
fn a_hand_edit_counts_even_if_the_history_has_generated_its_value() {
    for (before, after) in [
        ("git merge -X ours other", "true"),
        ("git merge -X ours other", "git commit -qam edit"),
        ("git merge other; kweave render", "git commit -qam merge"),
        ("git merge -X ours other && kweave render", "git commit -qa --amend --no-edit"),
        ("git rebase -X ours other && kweave render", "git commit -qa --amend --no-edit"),
        ("true", "git commit -qa --amend --no-edit && git rebase -X theirs other"),
        ("true", "git commit -qam edit && git merge other"),
        ("true", "git commit -qam edit && git checkout -q other && git merge main"),
    ] {
        let Some(fleet) = with_two_changes() else { return };
        fleet.run(before).success();
        fleet.edit(DEPLOYED, "large", "small").run(after);
        fleet.edit(TEMPLATE, "north", "south").warns(&["kweave reset a/p-app"]);
        assert!(fleet.read(DEPLOYED).contains("small"), "{before}, {after}");
        fleet.expect("a/p-app", "Diverged", "");
    }
}

#[test]
fn the_record_of_a_hand_edit_that_a_rebase_has_left_behind_goes_with_a_reset() {
    let Some(fleet) = with_two_changes() else { return };
    fleet.edit(DEPLOYED, "north", "mine").run("git commit -qam edit").success();
    ship(&fleet);
    fleet.run("git rebase --onto HEAD~2 HEAD~ && git rebase -X theirs other").success();
    reset_what_is_in_doubt(fleet.edit(TEMPLATE, "north", "south"));
    fleet.renders_quietly();
    assert_eq!(fleet.applied("a")["zone"], "south");
}

#[test]
fn a_reset_gives_up_only_the_edits_that_were_there() {
    let Some(fleet) = committed("") else { return };
    fleet.run("kweave reset a/p-app && git commit -qam reset && git checkout -q other").success();
    fleet.edit(DEPLOYED, "info", "mine").run("git commit -qam edit && git merge main").success();
    fleet.render();
    assert!(fleet.read(DEPLOYED).contains("mine"));
    fleet.edit(TEMPLATE, "north", "south").warns(&["kweave reset a/p-app"]);
    assert!(fleet.read(DEPLOYED).contains("mine"));
}
