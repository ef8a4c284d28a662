//! The flags of `kweave status`, and keys as people type them in any command.

use serde_json::json;

use super::*;

fn ids(fleet: &Fleet, command: &str) -> String {
    fleet.run(&format!("kweave {command} -o name")).success().trim_end().replace('\n', " ")
}

fn half_approved() -> Fleet {
    let fleet = Fleet::simple(MANUAL);
    fleet.site("c", "tier: edge, region: us");
    fleet.run("kweave render && kweave approve a/p-app && kweave render").success();
    fleet
}

#[test]
fn status_filters_counts_and_checks() {
    let fleet = half_approved();
    assert_eq!(ids(&fleet, "status --id '[ab]/*'"), "a/p-app b/p-app");
    assert_eq!(ids(&fleet, "status --select region=us --id 'b/*'"), "b/p-app");
    assert_eq!(ids(&fleet, "status --state scheduled,Held"), "a/p-app");
    assert_eq!(ids(&fleet, "status --state Failed"), "");
    assert_eq!(
        fleet.json("status --summary"),
        json!([{"template": "app", "state": "Scheduled", "count": 1}, {"template": "app", "state": "AwaitingApproval", "count": 2}])
    );
    fleet.refuses_command("status --check", &["2 of 3 deployments"]);
    fleet.run("kweave status --check --select region=eu").success();
    fleet.refuses_command("status --id a/p-ap", &["did you mean \"a/p-app\""]);
    fleet.refuses_command("status --select region=ue", &["the nearest is Site.region=eu"]);
}

#[test]
fn a_table_gives_each_advice_once_and_json_gives_every_one() {
    let fleet = half_approved();
    let count = |command, text| fleet.run(command).success().matches(text).count();
    assert_eq!([count("kweave status", "not approved"), count("kweave status", "kweave approve")], [2, 1]);
    assert_eq!(count("kweave status -o json", "kweave approve"), 2);
}

#[test]
fn a_key_without_a_kind_is_one_of_site() {
    let fleet = half_approved();
    assert_eq!(ids(&fleet, "query sites region=eu"), "a");
    assert_eq!(ids(&fleet, "query deployments --site region=eu"), "a/p-app");
    fleet.run("kweave meta set site b Region=eu rack=7").success();
    assert_eq!(ids(&fleet, "query sites Site.region=eu,Site.rack=7"), "b");
    fleet
        .run("kweave meta unset site b rack && kweave deploy app --name more --select 'region notin (eu)'")
        .success();
    assert_eq!(ids(&fleet, "query sites Site.rack"), "");
    assert!(fleet.read("topologies/more/placement.yaml").contains("Site.region!=eu"));
}

#[test]
fn a_key_that_is_in_use_without_a_kind_stays_as_it_is() {
    let fleet = half_approved();
    let overlay = resource(KWEAVE, "MetadataOverlay", "overlay", "", "packages: {sites/a: {owner: ann}}");
    fleet.write("metadata-overlay.yaml", overlay);
    fleet.edit(
        "topologies/main/topology.yaml",
        "Site.tier: edge}",
        "Site.tier: edge}, expression: '!closed'",
    );
    fleet.run("kweave meta set site b owner=bob && kweave meta set site c closed=yes").success();
    assert!(!fleet.read("metadata-overlay.yaml").contains("Site."));
    assert_eq!(ids(&fleet, "query sites owner"), "a b");
    assert_eq!(ids(&fleet, "status --select owner=bob"), "b/p-app");
}

#[test]
fn a_key_that_nothing_has_is_a_warning_and_stops_an_approval() {
    let fleet = half_approved();
    for command in ["status --select", "review --select", "query sites", "deploy app --name more --select"] {
        fleet
            .run(&format!("kweave {command} 'regoin!=us'"))
            .mentioning(&["warning", "did you mean Site.region?"])
            .success();
    }
    fleet.refuses_command("approve --select 'regoin!=us'", &["did you mean Site.region?"]);
    fleet
        .run("kweave approve --select '!retired'")
        .mentioning(&["nothing has the key Site.retired"])
        .success();
    fleet.run("kweave status --check").success();
}
