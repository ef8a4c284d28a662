//! Branches and merges, with real Git.

use super::builder::*;
use crate::support::has_tools;

const TEMPLATE: &str = "templates/app/app.yaml";
const DEPLOYED: &str = "deployments/a/p-app/app.yaml";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n\
                        data:\n  log: info\n  gap1: x\n  size: small\n  gap2: x\n  zone: north\n";

/// Rendered, approved and committed on `main`, with a branch `other`.
fn committed(settings: &str) -> Option<Fleet> {
    let fleet = has_tools(&["git"]).then(|| Fleet::of(SETTINGS))?;
    fleet.settings(settings).start_git();
    ship(&fleet);
    fleet.run("git branch other").success();
    Some(fleet)
}

fn ship(fleet: &Fleet) {
    fleet
        .run("kweave render && kweave approve '*' && kweave render && git add -A && git commit -qm change")
        .success();
}

/// Ships some edits of the template on each branch, and ends on `main`.
fn ship_on_both(fleet: &Fleet, on_other: &[(&str, &str)], on_main: &[(&str, &str)]) {
    for (branch, edits) in [("other", on_other), ("main", on_main)] {
        fleet.run(&format!("git checkout -q {branch}")).success();
        for (old, new) in edits {
            fleet.edit(TEMPLATE, old, new);
        }
        ship(fleet);
    }
}

#[test]
fn two_approved_changes_wait_as_one_behind_an_approved_output() {
    for merge in ["git merge other", "git merge -X theirs other", "git merge other; git commit -qam markers"]
    {
        let Some(fleet) = committed("autoApprove: false") else { return };
        ship_on_both(&fleet, &[("info", "warn")], &[("small", "large")]);
        fleet.run(merge);
        fleet.renders_quietly();
        fleet.expect("a/p-app", "AwaitingApproval", "");
        assert_eq!([&fleet.applied("a")["log"], &fleet.applied("a")["size"]], ["info", "large"], "{merge}");
        ship(&fleet);
        assert_eq!([&fleet.applied("a")["log"], &fleet.applied("a")["size"]], ["warn", "large"], "{merge}");
    }
}

#[test]
fn a_conflict_in_a_template_is_named_and_its_copies_are_settled() {
    let Some(fleet) = committed("") else { return };
    ship_on_both(&fleet, &[("info", "warn"), ("north", "south")], &[("info", "debug"), ("small", "large")]);
    fleet.run("git merge other");
    let stderr = fleet.refuses(&[TEMPLATE, "merge conflict on line 6"]).stderr;
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    fleet.template("app", &SETTINGS.replace("info", "error")).renders_quietly();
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
fn an_output_whose_owner_a_merge_has_dropped_is_put_back() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    fleet.write("clusters/a/p-app/app.yaml", SETTINGS.replace("info", "unseen"));
    fleet.renders_quietly();
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn a_mixed_output_is_put_back_even_if_the_merge_has_dropped_every_seal() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    fleet.edit("clusters/a/p-app/app.yaml", "small", "unseen");
    fleet.run(
        "grep -v -e approvedObjects -e scheduledTemplate schedule.yaml >lines && mv lines schedule.yaml",
    );
    fleet.renders_quietly();
    assert_eq!(fleet.applied("a")["size"], "small");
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
fn an_output_that_git_takes_for_a_renamed_file_of_a_deployment_is_settled() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").render();
    let owned = fleet.read("clusters/a/p-app/app.yaml");
    fleet.write(
        "clusters/a/p-app/app.yaml",
        format!("<<<<<<< HEAD\n{SETTINGS}=======\n{owned}>>>>>>> other\n"),
    );
    fleet.renders_quietly();
    assert_eq!(fleet.read("clusters/a/p-app/app.yaml"), owned);
}

/// `other` has `log: warn`, and `main`, which is checked out, has `size: large`.
fn with_two_changes() -> Option<Fleet> {
    let fleet = committed("")?;
    ship_on_both(&fleet, &[("info", "warn")], &[("small", "large")]);
    Some(fleet)
}

#[test]
fn mixed_lines_are_no_hand_edit_even_after_the_template_has_moved_on() {
    for operation in [
        "git merge -X ours other",
        "git merge -X theirs --no-commit other",
        "git merge -s resolve other",
        "git rebase -X ours other",
        "git rebase -X theirs other",
        "git cherry-pick -X theirs other",
        "git merge -X ours other && git commit -qm note --allow-empty && git rebase -X ours other",
    ] {
        let Some(fleet) = with_two_changes() else { return };
        fleet.run(operation);
        fleet.edit(TEMPLATE, "warn", "error").renders_quietly();
        fleet.expect("a/p-app", "Scheduled", "");
        assert_eq!(
            [&fleet.applied("a")["log"], &fleet.applied("a")["size"]],
            ["error", "large"],
            "{operation}"
        );
    }
}

#[test]
fn nor_are_those_that_a_revert_has_mixed() {
    let Some(fleet) = committed("") else { return };
    for (old, new) in [("info", "warn"), ("small", "large")] {
        ship(fleet.edit(TEMPLATE, old, new));
    }
    fleet.run("git revert -X theirs HEAD~").success();
    fleet.edit(TEMPLATE, "north", "south").renders_quietly();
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
        assert_eq!(fleet.applied("b")["zone"], "south", "{before}, {after}");
    }
}

#[test]
fn the_record_of_a_hand_edit_that_a_rebase_has_left_behind_does_not_count() {
    let Some(fleet) = with_two_changes() else { return };
    fleet.edit(DEPLOYED, "north", "mine").run("git commit -qam edit").success();
    ship(&fleet);
    fleet.run("git rebase --onto HEAD~2 HEAD~ && git rebase -X theirs other").success();
    fleet.edit(TEMPLATE, "north", "south").renders_quietly();
    assert_eq!(fleet.applied("a")["zone"], "south");
}

#[test]
fn a_reset_gives_up_only_the_edits_that_were_there() {
    let Some(fleet) = committed("") else { return };
    fleet.run("kweave reset a/p-app && git commit -qam reset && git checkout -q other").success();
    fleet.edit(DEPLOYED, "info", "mine").run("git commit -qam edit && git merge main").success();
    fleet.warns(&["kweave reset a/p-app"]);
    assert!(fleet.read(DEPLOYED).contains("mine"));
}
