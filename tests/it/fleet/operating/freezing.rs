//! `kweave site freeze` and `thaw`.

use super::*;
use crate::support::has_tools;

const TEMPLATE: &str = "templates/app/app.yaml";

#[test]
fn freezing_and_thawing_touch_no_deployment() {
    let fleet = Fleet::simple(MANUAL);
    fleet.ship();
    let (files, deployments) = (fleet.files(), fleet.below("deployments"));
    fleet.settle("kweave site freeze sites/b/ --reason 'sale: week 48'");
    fleet.renders_quietly();
    assert_eq!(fleet.below("deployments"), deployments);
    fleet.expect("b/p-app", "Frozen", "kweave site thaw b");
    assert_eq!(fleet.json("why b")["frozen"]["reason"], "sale: week 48");
    fleet.run("kweave status --check").success();
    fleet.settle("kweave site thaw '*'");
    fleet.render();
    assert!(fleet.files() == files);
}

#[test]
fn nothing_changes_a_frozen_sites_output() {
    let changes = [
        "sed -i s/info/debug/ templates/app/app.yaml",
        "rm -r topologies/main",
        "rm -r deployments/b",
        "kweave site rm b",
        "rm -r sites/b deployments/b",
        "kweave meta set site b tier=core",
        "kweave deploy extra --site b",
    ];
    for (change, spec) in changes.iter().flat_map(|change| [(change, ""), (change, "autoApprove: false")]) {
        let fleet = Fleet::simple("");
        fleet.settings(spec).template("extra", &config_map("extra", "", ""));
        fleet.write("deployments/b/by-hand/own.yaml", config_map("own", "", ""));
        fleet.ship();
        let output = fleet.below("clusters/b");
        fleet.run(&format!("kweave site freeze b && {change}")).success();
        fleet.ship();
        fleet.render();
        assert!(fleet.below("clusters/b") == output, "{change}");
        assert_eq!(fleet.status("b/p-app")["scheduledTemplate"], "app", "{change}");
        assert_eq!(fleet.json("review")["groups"], serde_json::json!([]), "{change}");

        fleet.run("kweave site thaw b").success();
        fleet.ship();
        assert!(fleet.below("clusters/b") != output, "{change}");
    }
}

#[test]
fn what_was_approved_meanwhile_arrives_with_the_thaw() {
    let fleet = Fleet::simple(MANUAL);
    fleet.ship();
    fleet.run("kweave site freeze b").success();
    fleet.edit(TEMPLATE, "info", "debug").render();
    fleet.expect("b/p-app", "Frozen", "Also, it is not approved");
    fleet.run("kweave approve b/p-app").mentioning(&["frozen"]).success();
    fleet.render();
    assert_eq!(fleet.applied("b")["log"], "info");
    fleet.run("kweave site thaw b && kweave render").success();
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("b")["log"]], ["info", "debug"]);
}

#[test]
fn two_branches_freeze_two_sites_without_a_conflict_in_what_people_wrote() {
    if !has_tools(&["git"]) {
        return;
    }
    let fleet = Fleet::simple("");
    fleet.start_git();
    let script = "set -e
        save() { kweave render; git add -A; git commit -qm change; }
        save; git checkout -qb other; kweave site freeze a; save
        git checkout -q main; kweave site freeze b; save
        git merge other || true
        sed -i s/info/debug/ templates/app/app.yaml; kweave render";
    fleet.run(script).success();
    assert_eq!([fleet.state("a/p-app"), fleet.state("b/p-app")], ["Frozen", "Frozen"]);
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("b")["log"]], ["info", "info"]);
}

#[test]
fn a_freeze_that_protects_nothing_is_not_passed_over() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.site("paris", "tier: core");
    fleet.refuses_command("site freeze a pairs", &["did you mean \"paris\""]);
    fleet.write("frozen/pairs.yaml", resource(KWEAVE, "Freeze", "freeze", "", ""));
    fleet.warns(&["frozen/pairs.yaml", "did you mean \"paris\""]);
    fleet.write("frozen/a.yaml", resource(KWEAVE, "freze", "a", "", ""));
    fleet.refuses(&["frozen/a.yaml", "kind: Freeze"]);
    fleet.write("frozen/a.yaml", config_map("other", "", ""));
    fleet.render();
    fleet.run("mv frozen/pairs.yaml sites/paris/").success();
    fleet.refuses(&["sites/paris/pairs.yaml", "frozen/<site id>.yaml"]);
}

#[test]
fn an_output_that_changes_under_a_freeze_stays_and_fails_the_checks_until_it_is_frozen_again() {
    let changes = [
        "sed -i s/info/debug/ clusters/b/p-app/app.yaml",
        "rm -r clusters/b",
        "mv clusters/b/p-app/app.yaml clusters/b/p-app/other.yaml",
        "sed s/settings/stray/ templates/app/app.yaml > clusters/b/stray.yaml",
    ];
    for (change, policy) in changes.iter().flat_map(|change| [(change, ""), (change, MANUAL)]) {
        let fleet = Fleet::simple(policy);
        fleet.ship();
        fleet.run(&format!("kweave site freeze b --reason sale && kweave render && {change}")).success();
        let output = fleet.below("clusters/b");
        fleet.fails_checks();
        fleet.warns(&["has changed since the freeze: b"]);
        fleet.unchanged_by("kweave render --check").failure(&["since the freeze"]);
        fleet.fails_checks();
        fleet.run("kweave site freeze b").success();
        fleet.renders_quietly();
        fleet.passes_checks();
        assert!(fleet.below("clusters/b") == output, "{change}");
        assert_eq!(fleet.json("why b")["frozen"]["reason"], "sale");
    }
}

#[test]
fn a_merge_that_ships_to_a_frozen_site_fails_the_checks() {
    if !has_tools(&["git"]) {
        return;
    }
    let fleet = Fleet::simple(MANUAL);
    fleet.start_git();
    let script = "set -e
        save() { kweave render; kweave approve '*'; kweave render; git add -A; git commit -qm change; }
        save; git checkout -qb other; sed -i s/info/debug/ templates/app/app.yaml; save
        git checkout -q main; kweave site freeze b; save
        git merge other || true";
    fleet.run(script).success();
    fleet.warns(&["has changed since the freeze: b"]);
    fleet.fails_checks();
    fleet.run("git checkout ORIG_HEAD -- clusters/b").success();
    fleet.renders_quietly();
    fleet.passes_checks();
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("b")["log"]], ["debug", "info"]);
}

#[test]
fn a_freeze_without_a_digest_still_holds() {
    let fleet = Fleet::simple(MANUAL);
    fleet.ship();
    fleet.write("frozen/b.yaml", resource(KWEAVE, "Freeze", "freeze", "", "spec: {reason: sale}"));
    fleet.edit(TEMPLATE, "info", "debug").ship();
    fleet.edit("clusters/b/p-app/app.yaml", "info", "mine").render();
    fleet.passes_checks();
    assert_eq!(fleet.applied("b")["log"], "mine");
    fleet.run("kweave site thaw b && kweave render").success();
    assert_eq!(fleet.applied("b")["log"], "mine");
    fleet.fails_checks();
}
