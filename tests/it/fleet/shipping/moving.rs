//! `kweave ship --init`.

use std::collections::BTreeMap;

use super::*;
use crate::support::Scratch;

fn states(fleet: &Team) -> BTreeMap<String, String> {
    let state = |row: &Value| (row["id"].as_str().unwrap().into(), row["state"].as_str().unwrap().into());
    fleet.json("kweave status").iter().map(state).collect()
}

/// Moves the fleet and ships it, which must leave `clusters/` as it was.
#[track_caller]
fn move_and_ship(fleet: &Team, flags: &str) {
    let before = fleet.commit().sh("git rev-parse HEAD:clusters");
    fleet.sh("kweave ship --init");
    fleet.commit().run(&format!("kweave ship {flags}"));
    assert_eq!(fleet.sh("git rev-parse shipped:clusters"), before);
    assert_eq!(fleet.sh("git ls-files clusters schedule.yaml metadata-index.yaml"), "");
}

#[test]
fn fleets_of_both_earlier_formats_move_with_every_object_and_state() {
    for format in ["stored-v1", "stored-v2"].into_iter().filter(|_| has_tools(&["git"])) {
        let fleet = Team(Fleet(Scratch::copy_of(&format!("testdata/fleet/{format}"))));
        fleet.start_git();
        let mut before = states(&fleet);
        // It has no objects of its own, so there is nothing to approve.
        before.insert("provisioned/shops-lab/shops-agent".into(), "Scheduled".into());
        move_and_ship(&fleet, "");
        assert_eq!(states(&fleet), before, "{format}");
        assert!(!fleet.has("sites/provisioned") && fleet.has("deployments/paris/notes"));
        fleet.sh("kweave ship --check --full");
    }
}

#[test]
fn edited_detached_frozen_and_failed_deployments_move_too() {
    let Some(fleet) =
        has_tools(&["git"]).then(|| Team(Fleet(Scratch::copy_of("testdata/fleet/stored-v2-states"))))
    else {
        return;
    };
    fleet.start_git();
    fleet.run("kweave ship --init").failure(&["not rendered", "clusters/approved/"]);
    fleet.run("kweave render --keep-going").failure(&["Site.log"]);
    let mut expected = states(&fleet);
    move_and_ship(&fleet, "--keep-going");
    // Its hand edit is an override now, so the template's change reaches it.
    expected.insert("diverged/p-app".into(), "AwaitingApproval".into());
    // Its site has these very objects, so there is nothing to approve.
    expected.insert("taken-back/p-app".into(), "Scheduled".into());
    assert_eq!(states(&fleet), expected);
    assert!(fleet.has("overrides/edited/p-app") && fleet.has("deployments/detached/p-parent"));

    // It was approved while it was frozen.
    fleet.sh("kweave site thaw frozen");
    fleet.expect("frozen/p-app", "Ready", "");
}

#[test]
fn without_approvals_a_diverged_deployment_keeps_its_output() {
    let Some(fleet) =
        has_tools(&["git"]).then(|| Team(Fleet::of(&config_map("settings", "", "log: info, size: small"))))
    else {
        return;
    };
    fleet.settings(AUTO).render();
    fleet.edit("deployments/a/p-app/app.yaml", "log: info", "log: mine").render();
    fleet.edit(POD, "size: small", "size: large").render();
    fleet.write("clusters/a/notes.txt", "kept\n").start_git();
    move_and_ship(&fleet, "");
    fleet.sh("kweave status --check");
    assert!(!fleet.has("clusters"));
}

#[test]
fn a_refused_move_changes_nothing() {
    let Some(fleet) = has_tools(&["git"]).then(|| Team(Fleet::simple(""))) else { return };
    fleet.settings(AUTO).render();
    fleet.unchanged_by("GIT_CEILING_DIRECTORIES=\"$PWD/..\" kweave ship --init").failure(&["Git repository"]);
    fleet.start_git();
    fleet.unchanged_by("kweave ship").failure(&["ship --init"]);
    fleet.unchanged_by("kweave ship --init --branch main").failure(&["another name"]);
    fleet
        .commit()
        .unchanged_by("git branch taken && kweave ship --init --branch taken")
        .failure(&["not kweave's"]);
    fleet.sh("git checkout -qb move && kweave ship --init --branch live/eu");
    assert_eq!(
        fleet.data()["fleet.yaml"][0]["spec"]["ship"],
        serde_json::json!({"branch": "live/eu", "from": "main"})
    );
    fleet.unchanged_by("kweave ship --init").failure(&["already"]);
}
