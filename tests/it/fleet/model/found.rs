//! The faults that the model has found, each in its smallest form.

use super::flavour::{ADDED, Approval, Flavour};
use crate::fleet::builder::Fleet;
use crate::support::has_tools;

const RENDER: &str = "kweave render --allow-exec";
const ONE: &str = "templates/app/one.yaml";

const PLAIN: Flavour = Flavour {
    approval: Approval::ByFleet,
    has_prepare_plugin: false,
    has_schedule_plugin: false,
    has_addition: false,
    has_chart: false,
    has_namespace: false,
    is_careful: true,
};
const WITH_ADDITION: Flavour = Flavour { has_schedule_plugin: true, has_addition: true, ..PLAIN };

/// Approved, rendered and committed on `main`, with a branch `other`.
fn committed(flavour: Flavour) -> Option<Fleet> {
    let fleet = has_tools(&["git", "sed"]).then(|| flavour.fleet())?;
    fleet.start_git();
    accept(&fleet);
    fleet.run("git branch other").success();
    Some(fleet)
}

fn accept(fleet: &Fleet) {
    fleet
        .run(&format!("{RENDER} && kweave approve '*' && {RENDER} && git add -A && git commit -qm change"))
        .success();
}

fn added(fleet: &Fleet) -> serde_json::Value {
    fleet.get("clusters/b", "ConfigMap/added")["data"]["z"].take()
}

#[test]
fn an_approval_of_what_a_plugin_adds_outlasts_a_freeze() {
    let Some(fleet) = committed(WITH_ADDITION) else { return };
    fleet.run("kweave site freeze b").success();
    accept(fleet.edit(ADDED.0, "z: v0", "z: v1"));
    assert_eq!(added(&fleet), "v0");
    fleet.run("kweave site thaw b").success();
    fleet.render();
    assert_eq!(added(&fleet), "v1");
}

#[test]
fn a_conflict_in_what_a_plugin_adds_stays_until_it_is_approved() {
    for side in ["ours", "theirs"] {
        let Some(fleet) = committed(WITH_ADDITION) else { return };
        accept(fleet.edit(ADDED.0, "z: v0", "z: ours"));
        fleet.run("git checkout -q other").success();
        accept(fleet.edit(ADDED.0, "z: v0", "z: theirs"));
        fleet.run(&format!("git checkout -q main; git merge other; git checkout --{side} plugins")).success();
        fleet.run(RENDER).failure(&["conflict markers stay", "b/p-app"]);
        assert!(fleet.read("clusters/b/extra/configmap_added.yaml").contains("<<<<<<<"));
        fleet.run("kweave approve '*'").success();
        fleet.render();
        assert_eq!(added(&fleet), side);
    }
}

#[test]
fn a_change_that_git_merges_into_another_version_does_not_pass_for_a_hand_edit() {
    let Some(fleet) = committed(Flavour { approval: Approval::Automatic, ..PLAIN }) else { return };
    fleet.run("kweave rollout main/app --to next --select wave=wave-b").success();
    accept(&fleet);
    fleet.run("git checkout -q other").success();
    accept(fleet.edit(ONE, "  y: v0", "  y: v1"));
    fleet.run("git checkout -q main; git merge other");
    fleet.warns(&["kweave reset b/p-app"]);
    fleet.expect("b/p-app", "Diverged", "");
    fleet.run("kweave reset b/p-app").success();
    fleet.render();
    assert_eq!(fleet.get("clusters/b", "ConfigMap/one")["data"]["y"], "v0");
}

#[test]
fn an_approval_that_had_nothing_to_change_does_not_ship_over_a_rollback() {
    let Some(fleet) = committed(PLAIN) else { return };
    // Someone has patched the output first, and then the template.
    fleet.edit("clusters/b/p-app/one.yaml", "  x: v0", "  x: v1");
    accept(fleet.edit(ONE, "  x: v0", "  x: v1"));
    fleet.run("git checkout other -- clusters schedule.yaml").success();
    fleet.render();
    assert_eq!(fleet.get("clusters/b", "ConfigMap/one")["data"]["x"], "v0");
    fleet.expect("b/p-app", "AwaitingApproval", "");
}

#[test]
fn a_plugin_adds_nothing_unseen_while_another_deployment_waits() {
    let Some(fleet) = committed(WITH_ADDITION) else { return };
    // The plugin adds another value if it is not given `p-aux`, which is left out while it waits.
    let script = "items=$(cat)\ncase $items in *p-aux*) z=both;; *) z=alone;; esac\n\
                  echo \"$items\" | sed -f plugins/schedule.sed | sed \"s/z: v0/z: $z/\"\n";
    fleet.write("plugins/counting.sh", script).edit(
        "fleet.yaml",
        "sed -f plugins/schedule.sed",
        "sh plugins/counting.sh",
    );
    fleet.edit(ONE, "  x: v0", "  x: v1").edit("templates/aux/aux.yaml", "  x: v0", "  x: v1").render();
    fleet.run("kweave approve a/p-app").success();
    fleet.render();
    let added = || fleet.get("clusters/a", "ConfigMap/added")["data"]["z"].take();
    assert_eq!(added(), "v0");
    fleet.expect("a/p-app", "Held", "while another deployment waits");
    accept(&fleet);
    assert_eq!(added(), "both");
}
