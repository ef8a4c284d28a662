//! What may ship, and what the other commands do in a fleet's source.

use super::*;

#[test]
fn a_file_that_git_hides_does_not_ship() {
    let Some(fleet) = team(AUTO) else { return };
    fleet
        .write(".git/info/exclude", "extra.yaml\n")
        .write("templates/app/extra.yaml", config_map("extra", "", ""));
    fleet.run("kweave ship").failure(&["templates/app/extra.yaml"]);
    fleet.sh(&format!("rm templates/app/extra.yaml && git update-index --assume-unchanged {POD}"));
    fleet.edit(POD, "web:1", "web:2").run("kweave ship").failure(&[POD]);
    assert_eq!(fleet.tags(), "1 1");
}

#[test]
fn shipping_touches_neither_the_working_tree_nor_gits_index() {
    let Some(fleet) = team(AUTO) else { return };
    let index = || std::fs::read(fleet.path(".git/index")).unwrap();
    fleet.bump(1, 2).sh(&format!("touch {POD}"));
    let before = index();
    fleet.unchanged_by("kweave ship").success();
    assert!(index() == before && fleet.tags() == "2 2");
}

#[test]
fn a_job_whose_commit_is_not_the_remotes_tip_pushes_nothing() {
    let Some(fleet) = team(AUTO) else { return };
    fleet.bump(1, 2).add_remote().clone_to("late", "--depth 1").bump(2, 3);
    fleet.run("kweave ship --push").failure(&["push it first"]);
    fleet.sh("git push -q origin main");
    fleet.run("kweave -C .git/late ship --push").failure(&["has moved on"]);
    assert_eq!(fleet.tags_in(".git/origin"), "1 1");
}

#[test]
fn a_fleet_in_a_subdirectory_ships_below_its_own_path() {
    let Some(fleet) = has_tools(&["git"]).then(|| Team(Fleet::simple(""))) else { return };
    fleet.settings(AUTO).render();
    fleet.sh("mkdir .new && mv * .new && mkdir 'my infra' && mv .new 'my infra/fleet'");
    fleet.start_git();
    fleet.sh("kweave ship --init");
    fleet.edit("my infra/fleet/templates/app/app.yaml", "log: info", "log: warn").commit();
    fleet.write("notes.txt", "An untracked file outside the fleet does not matter.");
    fleet.sh("kweave -C 'my infra/fleet' ship && kweave ship --check && kweave render");
    assert!(fleet.sh("git show 'shipped:my infra/fleet/clusters/a/p-app/app.yaml'").contains("log: warn"));
    assert_eq!(fleet.json("kweave log a").len(), 2);
}

#[test]
fn functions_refuse_the_fleet_and_a_pipeline_cannot_wait_for_its_output() {
    let Some(fleet) = team(AUTO) else { return };
    fleet.unchanged_by("kweave eval schedule").failure(&["kweave ship"]);
    let kptfile = |mutators: &str| {
        resource("kpt.dev/v1", "Kptfile", "fleet", "", &format!("pipeline: {{mutators: [{mutators}]}}"))
    };
    let (images, engine) = (
        "{exec: kweave-images, configMap: {web: 'web:5'}}",
        "{exec: kweave-prepare}, {exec: kweave-schedule}",
    );
    fleet.write("Kptfile", kptfile(&format!("{engine}, {images}"))).commit();
    fleet.run("kweave ship").failure(&["Kptfile", "kweave-images comes after"]);
    fleet.write("Kptfile", kptfile(&format!("{images}, {engine}"))).commit();
    fleet.unchanged_by("kweave render").success();
    assert_eq!(fleet.ship().tags(), "5 5");
}

#[test]
fn a_query_follows_the_branch_although_no_file_changes() {
    let Some(fleet) = team(AUTO) else { return };
    let running = || {
        fleet.sh("kweave query --sql \"select scheduled_template from packages where site = 'a'\" -o name")
    };
    fleet
        .write("templates/next/app.yaml", pod("web", "web:2"))
        .sh("kweave rollout main/app --to next --select region=eu");
    fleet.commit().sh("sleep 0.1");
    assert_eq!(running(), "app");
    fleet.ship();
    assert_eq!(running(), "next");
}

#[test]
fn a_removed_site_keeps_its_directory_until_it_is_forgotten() {
    let Some(fleet) = team(BY_HAND) else { return };
    assert!(fleet.sh("kweave site rm b").contains("The next ship marks 1 deployment"));
    fleet.commit().ship().expect("b/p-app", "AwaitingRemoval", "kweave approve");
    fleet.run("kweave site rm --forget b").failure(&["cannot be forgotten yet"]);
    fleet.sh("kweave approve b/p-app");
    assert_eq!(fleet.commit().ship().sh("git ls-tree --name-only shipped:clusters/b"), ".gitkeep");
    fleet.sh("kweave site rm --forget b");
    assert_eq!(fleet.commit().ship().sh("git ls-tree --name-only shipped:clusters"), "a");
}

#[test]
fn a_rollout_edits_only_what_a_person_wrote() {
    let Some(fleet) = team(AUTO) else { return };
    fleet.write("templates/next/app.yaml", pod("web", "web:2")).commit();
    fleet.sh("kweave rollout main/app --to next --select region=eu");
    assert_eq!(fleet.sh("git status --porcelain"), " M topologies/main/topology.yaml");
    assert_eq!(fleet.commit().ship().tags(), "2 1");
    assert_eq!(fleet.json("kweave rollout main/app")[1]["running"], 1);
}
