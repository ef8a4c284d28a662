//! Fleets in each version of the stored format. Never render the fixtures anew: they stand for the
//! fleets that users have committed.

use super::builder::*;
use crate::support::Scratch;

const STATES: [(&str, &str); 4] = [
    ("paris/shops-web", "Scheduled"),
    ("paris/notes", "Scheduled"),
    ("provisioned/shops-lab/shops-web", "AwaitingApproval"),
    ("rome/shops-web", "AwaitingRemoval"),
];

fn stored() -> Fleet {
    Fleet(Scratch::copy_of("testdata/fleet/stored-v1"))
}

#[test]
fn version_1_is_upgraded_with_its_outputs_data_and_approvals_as_they_were() {
    let fleet = stored();
    let kept = || {
        let mut files = fleet.files();
        files.retain(|path, _| {
            path.ends_with(".yaml") && (path.starts_with("clusters/") || path.contains("/paris/"))
        });
        files.retain(|path, _| !path.ends_with("nephio-deployment.yaml"));
        files
    };
    let before = kept();
    fleet.renders_quietly();
    assert!(kept() == before, "a file was written anew");
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
    assert!(fleet.data() == Scratch::copy_of("testdata/fleet/stored-v2").data());
}

#[test]
fn version_2_needs_no_change_and_a_newer_one_is_refused() {
    let fleet = Fleet(Scratch::copy_of("testdata/fleet/stored-v2"));
    fleet.unchanged_by("kweave render").success();
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
    fleet.edit("schedule.yaml", "formatVersion: 2", "formatVersion: 3");
    fleet.refuses(&["schedule.yaml", "version 3", "up to 2"]);
}

#[test]
fn what_a_person_did_under_version_1_still_counts() {
    let fleet = stored();
    fleet.claim("provisioned/shops-lab/shops-web").claim("rome/shops-web");
    fleet.edit("deployments/paris/shops-web/web.yaml", "log: warn", "log: mine").render();
    fleet.expect("provisioned/shops-lab/shops-web", "Scheduled", "");
    assert!(fleet.names("clusters/rome").is_empty());
    fleet.expect("paris/shops-web", "AwaitingApproval", "");
    fleet.edit("sites/paris/site.yaml", "region: eu", "region: fr").render();
    fleet.expect("paris/shops-web", "Diverged", "");
    fleet.detach("paris/shops-web").renders_quietly();
    assert_eq!(fleet.get("deployments/paris/shops-web", "ConfigMap/settings")["data"]["log"], "mine");
}

/// The digests of version 1 are those of version 2 for `1.2`, and stay the same for `1.20`.
#[test]
fn a_change_that_version_1_could_not_see_is_found_and_not_approved() {
    for changed in ["templates/app/app.yaml", "deployments/a/p-app/app.yaml"] {
        let fleet = Fleet::of(&config_map("settings", "", "version: 1.2"));
        fleet
            .settings("autoApprove: false")
            .run("kweave render && kweave approve '*' && kweave render")
            .success();
        let state = "deployments/a/p-app/nephio-deployment.yaml";
        fleet.edit(state, "nephio.org/approved-data", "fn.kweave.dev/approved-digest").edit(state, "v2-", "");
        fleet.edit("schedule.yaml", "formatVersion: 2\n", "").edit(changed, "1.2", "1.20").render();
        fleet.expect("a/p-app", "AwaitingApproval", "");
        assert!(fleet.read("deployments/a/p-app/app.yaml").contains("1.20"), "{changed}");
        assert!(!fleet.read("clusters/a/p-app/app.yaml").contains("1.20"), "{changed}");
    }
}

#[test]
fn an_approval_of_a_chart_that_was_taken_back_under_version_1_stays_so() {
    let fleet = Fleet::of(&chart("", "chart: 'oci://example.com/db', version: 1.0.0"));
    fleet
        .settings("autoApprove: false")
        .run("kweave render && kweave approve '*' && kweave render")
        .success();
    let state = "deployments/a/p-app/nephio-deployment.yaml";
    let without = |file: &str, keys: &[&str]| {
        let text = fleet.read(file);
        let kept = text.split_inclusive('\n').filter(|line| keys.iter().all(|key| !line.contains(key)));
        fleet.write(file, kept.collect::<String>());
    };
    without(state, &["approved-data", "used-approval"]);
    without("schedule.yaml", &["formatVersion", "approvedObjects", "approvedSource", "scheduledTemplate"]);
    fleet.edit(state, "v2-", "").edit(state, CLAIM[1], CLAIM[0]).render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    fleet.expect("b/p-app", "Scheduled", "");
}

#[test]
fn what_is_generated_anew_comes_out_as_it_was_approved() {
    let fleet = stored();
    let (outputs, inputs) = (fleet.resources("clusters"), fleet.annotations("paris/shops-web"));
    fleet.run("kweave reset paris/shops-web").success();
    fleet.renders_quietly();
    assert_ne!(fleet.annotations("paris/shops-web"), inputs);
    assert_eq!(fleet.resources("clusters"), outputs);
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
}

#[test]
fn an_input_that_changes_nothing_is_settled_in_the_run_that_upgrades() {
    let fleet = stored();
    let outputs = fleet.resources("clusters");
    fleet.edit("sites/paris/site.yaml", "spec:\n", "spec:\n  note: new\n");
    fleet.renders_quietly();
    assert_eq!(fleet.resources("clusters"), outputs);
    STATES.into_iter().for_each(|(id, state)| fleet.expect(id, state, ""));
}

#[test]
fn the_kept_expressions_and_the_provisioned_site_still_follow_their_inputs() {
    let fleet = stored();
    fleet.edit("sites/paris/site.yaml", "region: eu", "region: fr");
    fleet.edit("topologies/shops/topology.yaml", "region: lab", "region: moon");
    fleet.renders_quietly();
    assert_eq!(fleet.get("deployments/paris/notes", "ConfigMap/notes")["data"]["region"], "fr");
    assert_eq!(fleet.get("deployments/provisioned", "ConfigMap/settings")["data"]["region"], "moon");
    fleet.expect("paris/notes", "AwaitingApproval", "");
}

/// Each site is named for the state that the first release of version 2 left it in.
#[test]
fn every_state_that_an_earlier_release_stored_opens_whole() {
    let fleet = Fleet(Scratch::copy_of("testdata/fleet/stored-v2-states"));
    let before = fleet.files();
    fleet.run("kweave render --keep-going").failure(&["Site.log"]);
    let after = fleet.files();
    assert!(before.keys().eq(after.keys()));
    let changed = before.keys().filter(|path| before[*path] != after[*path]);
    let is_due = |path: &&String| path.contains("/approved/") || path.starts_with("deployments/reset/");
    assert_eq!(Vec::from_iter(changed.filter(|path| !is_due(path))), ["schedule.yaml"]);
    for (site, state) in [
        ("approved", "Scheduled"),
        ("diverged", "Diverged"),
        ("edited", "Scheduled"),
        ("failed", "Failed"),
        ("frozen", "Frozen"),
        ("reset", "AwaitingApproval"),
        ("taken-back", "AwaitingApproval"),
    ] {
        fleet.expect(&format!("{site}/p-app"), state, "");
    }

    fleet.edit("sites/failed/metadata.yaml", "other: x", "log: info");
    fleet.run("kweave site thaw frozen && kweave reset --keep diverged/p-app edited/p-app").success();
    fleet.renders_quietly();
    assert_eq!([&fleet.applied("approved")["log"], &fleet.applied("frozen")["log"]], ["warn", "warn"]);
    ["edited/p-app", "failed/p-app"].into_iter().for_each(|id| fleet.expect(id, "Scheduled", ""));
    fleet.run("kweave approve diverged/p-app && kweave render").success();
    assert_eq!(fleet.applied("diverged"), serde_json::json!({"log": "warn", "size": "mine"}));
}
