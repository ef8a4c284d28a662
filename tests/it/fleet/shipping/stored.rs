//! A fleet of format 3, as a Git bundle. Never make the bundle anew: it stands for the branches that users have shipped.

use super::*;
use crate::support::{Scratch, project};

fn stored() -> Option<Team> {
    let fleet = has_tools(&["git"]).then(|| Team(Fleet(Scratch::new())))?;
    let bundle = project().join("testdata/fleet/stored-v3.bundle");
    let settings =
        "-c user.name=test -c user.email=test@example.com -c commit.gpgSign=false -c core.autocrlf=false";
    fleet.sh(&format!("git clone -q -b main {settings} '{}' .", bundle.display()));
    Some(fleet)
}

#[test]
fn version_3_opens_with_its_states_and_its_history() {
    let Some(fleet) = stored() else { return };
    for (id, state) in [
        ("paris/shops-web", "Frozen"),
        ("paris/notes", "Scheduled"),
        ("provisioned/shops-lab/shops-web", "Ready"),
        ("rome/shops-web", "AwaitingRemoval"),
    ] {
        fleet.expect(id, state, "");
    }
    let log = fleet.json("kweave log paris/shops-web");
    assert_eq!(Vec::from_iter(log.iter().map(|entry| &entry["change"])), ["rollback", "change", "first"]);
    assert_eq!([&log[1]["approvedBy"], &log[1]["reason"]], ["test <test@example.com>", "more logging"]);
    assert!(fleet.sh(&format!("kweave show paris --at {}", log[1]["commit"])).contains("log: debug"));
}

#[test]
fn its_open_approval_ships_and_its_used_and_revoked_ones_do_not() {
    let Some(fleet) = stored() else { return };
    fleet.sh("kweave site thaw paris");
    let changed = fleet.commit().ship().sh("git diff --name-only origin/shipped shipped -- clusters");
    assert!(
        changed.contains("shops-web")
            && changed.lines().all(|file| file.starts_with("clusters/provisioned/")),
        "{changed}"
    );
    fleet.expect("paris/shops-web", "AwaitingApproval", "");
    fleet.expect("rome/shops-web", "AwaitingRemoval", "");
}
