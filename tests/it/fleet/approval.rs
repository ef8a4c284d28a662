//! An approval is of the data as they were, and removal is a change like any other.

use super::builder::*;

/// `a/p-app` is approved by hand and on its cluster; `b/p-app` was never approved.
fn approved() -> Fleet {
    let fleet = Fleet::simple(MANUAL);
    fleet.render();
    assert!(fleet.names("clusters").is_empty());
    fleet.claim("a/p-app").render();
    fleet.expect("a/p-app", "Scheduled", "");
    fleet
}

#[test]
fn the_policy_and_the_fleet_decide_who_approves() {
    for (auto_approve, policy, other, state) in [
        (true, "Default", "", "Scheduled"),
        (false, "Default", "", "AwaitingApproval"),
        (false, "auto", "", "Scheduled"),
        (true, "MANUAL", "", "AwaitingApproval"),
        (true, "Auto", MANUAL, "AwaitingApproval"),
    ] {
        let own = resource(
            "deployment.nephio.org/v1alpha1",
            "Deployment",
            "deployment",
            &format!("nephio.org/approve: {policy}"),
            "",
        );
        let fleet = Fleet::of(&(own + &config_map("settings", other, "")));
        fleet.settings(&format!("autoApprove: {auto_approve}")).render();
        fleet.expect("a/p-app", state, "");
    }
    Fleet::simple("nephio.org/approve: later").refuses(&["Default, Auto, Manual"]);
}

#[test]
fn manual_on_a_placement_is_pointed_out_and_on_a_merge_source_works() {
    let fleet = Fleet::simple("");
    let topology = on_edge("app", "merge: [{kind: ConfigMap, name: gate}]") + &config_map("gate", MANUAL, "");
    fleet.topology(&topology.replace("name: p\n", &format!("name: p\n  annotations: {{{MANUAL}}}\n")));
    fleet.warns(&["Manual does not reach its deployments"]);
    fleet.expect("a/p-app", "AwaitingApproval", "");
}

#[test]
fn every_manual_resource_can_carry_the_approval_and_take_it_back() {
    let fleet = Fleet::simple(MANUAL);
    fleet.write("templates/app/second.yaml", config_map("second", MANUAL, ""));
    fleet.render();
    for (file, state) in [("app", "AwaitingApproval"), ("second", "Scheduled")] {
        fleet.edit(
            &format!("deployments/a/p-app/{file}.yaml"),
            MANUAL,
            &format!("{MANUAL}, nephio.org/approved: true"),
        );
        fleet.render();
        fleet.expect("a/p-app", state, "");
    }
    fleet.write("deployments/a/p-app/second.yaml", config_map("second", MANUAL, ""));
    fleet.render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
}

#[test]
fn a_changed_template_waits_behind_the_last_output() {
    let fleet = approved();
    fleet.template("app", &config_map("settings", MANUAL, "log: warn")).render();
    fleet.expect("a/p-app", "AwaitingApproval", "not approved");
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.run("kweave approve a/p-app").success();
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "warn");
}

#[test]
fn a_deployment_that_comes_out_the_same_keeps_its_approval() {
    // Placement alone cannot tell what comes out, so it generates the deployment anew.
    for (command, is_touched) in [("kweave render", false), ("kweave eval place && kweave render", true)] {
        let fleet = approved();
        let before = fleet.annotations("a/p-app");
        fleet.site("a", "tier: edge, owner: new").settle(command);
        assert_eq!(fleet.annotations("a/p-app") != before, is_touched, "{command}");
        fleet.expect("a/p-app", "Scheduled", "");
    }
}

#[test]
fn a_hand_edit_withdraws_the_approval_even_if_only_schedule_runs() {
    let fleet = approved();
    fleet.edit("deployments/a/p-app/app.yaml", "info", "debug");
    fleet.settle("kweave eval schedule");
    fleet.expect("a/p-app", "AwaitingApproval", "changed since it was approved");
    fleet.render();
    assert_eq!(fleet.annotations("a/p-app")["nephio.org/approved"], "false");
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn an_approval_does_not_cover_a_change_that_arrives_with_it() {
    let fleet = Fleet::simple("");
    let text = config_map(
        "settings",
        &format!("{MANUAL}, {EXPAND}"),
        "region: \"{{ site.metadata['Site.region'] }}\"",
    );
    fleet.template("app", &text).write("deployments/a/mine/app.yaml", text.replace("settings", "mine"));
    fleet.render();
    fleet.claim("a/p-app").claim("a/mine").site("a", "tier: edge, region: mars").render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    fleet.expect("a/mine", "AwaitingApproval", "");
    assert!(fleet.names("clusters").is_empty());
}

#[test]
fn removing_what_a_person_approved_needs_approval() {
    let fleet = approved();
    fleet.remove("sites").render();
    assert_eq!(fleet.deployments(), ["a/p-app"]);
    assert_eq!(fleet.annotations("a/p-app")["fn.kweave.dev/removed"], "true");
    fleet.expect("a/p-app", "AwaitingRemoval", "kweave approve a/p-app");
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.claim("a/p-app").render();
    assert!(fleet.deployments().is_empty() && fleet.names("clusters").is_empty());
}

#[test]
fn a_removal_waits_even_while_a_change_does() {
    let fleet = approved();
    fleet.template("app", &config_map("settings", MANUAL, "log: warn")).render();
    fleet.remove("topologies").render();
    fleet.expect("a/p-app", "AwaitingRemoval", "");
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn approving_a_removal_approves_nothing_else() {
    let fleet = approved();
    fleet.template("app", &config_map("settings", MANUAL, "log: warn")).render();
    fleet.site("a", "tier: core").render();
    fleet.claim("a/p-app").site("a", "tier: edge").render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    assert_eq!(fleet.applied("a")["log"], "info");
}

#[test]
fn detaching_cancels_a_removal() {
    let fleet = approved();
    fleet.remove("topologies").render();
    fleet.detach("a/p-app").render();
    fleet.expect("a/p-app", "Scheduled", "");
}

#[test]
fn deleting_a_deployment_that_is_still_placed_keeps_its_output() {
    let fleet = approved();
    fleet.remove("deployments").render();
    fleet.expect("a/p-app", "Scheduled", "");
    fleet.remove("deployments").template("app", &config_map("settings", MANUAL, "log: warn")).render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    assert_eq!(fleet.applied("a")["log"], "info");
}
