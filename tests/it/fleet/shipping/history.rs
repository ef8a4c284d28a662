//! `kweave rollback`, `log`, `show --at` and `status --image`.

use serde_json::json;

use super::*;

#[test]
fn a_rollback_needs_neither_approval_nor_a_template_that_renders() {
    let Some(fleet) = team(BY_HAND) else { return };
    let good = fleet.sh("git rev-parse shipped:clusters");
    fleet.bump(1, 2).sh("kweave approve '*'");
    fleet
        .commit()
        .ship()
        .write("templates/app/broken.yaml", config_map("broken", EXPAND, "x: '{{ nothing }}'"));
    fleet.commit().run("kweave ship").failure(&["nothing"]);
    fleet.sh("kweave rollback '*' --reason 'tills fail'");
    assert_eq!(fleet.commit().ship().sh("git rev-parse shipped:clusters"), good);
    let last = &fleet.json("kweave log a/p-app")[0];
    assert_eq!([&last["change"], &last["reason"]], ["rollback", "tills fail"]);

    // The approval of web:2 has been used, although its file is still there.
    fleet.sh("rm templates/app/broken.yaml && kweave site thaw '*'");
    fleet.commit().ship().expect("a/p-app", "AwaitingApproval", "");
    assert_eq!(fleet.tags(), "1 1");
}

#[test]
fn a_second_rollback_goes_further_back_and_to_names_any_commit() {
    let Some(fleet) = team(AUTO) else { return };
    let second = fleet.bump(1, 2).ship().sh("git rev-parse HEAD");
    fleet.bump(2, 3).ship();
    for (arguments, tags) in [("a", "2 3"), ("a", "1 3"), (&format!("'*/p-app' --to {second}"), "2 2")] {
        fleet.sh(&format!("kweave rollback {arguments}"));
        assert_eq!(fleet.commit().ship().tags(), tags, "{arguments}");
    }
    fleet.run("kweave rollback c").failure(&["never had"]);
    fleet.run("kweave rollback a --to nonsense").failure(&["no revision"]);
}

#[test]
fn the_other_deployments_of_a_site_go_on_unless_it_is_frozen() {
    let Some(fleet) = team(AUTO) else { return };
    fleet.write("deployments/a/notes/notes.yaml", config_map("notes", "", "day: one"));
    fleet.bump(1, 2).ship().sh("kweave rollback a/p-app");
    let day = || fleet.commit().ship().sh("git grep -ho 'day: [a-z]*' shipped -- clusters/a");
    fleet.edit("deployments/a/notes/notes.yaml", "one", "two");
    assert_eq!([day(), fleet.tags()], ["day: two", "1 2"]);
    fleet.edit("deployments/a/notes/notes.yaml", "two", "three").sh("kweave site freeze a");
    assert_eq!([day(), fleet.tags()], ["day: two", "1 2"]);
}

#[test]
fn a_freeze_cannot_name_a_commit_that_never_shipped() {
    let Some(fleet) = team(BY_HAND) else { return };
    let good = fleet.tip();
    fleet.meddle("echo unseen > clusters/a/p-app/unseen.txt");
    let stray = fleet.tip();
    fleet.write(
        "frozen/a.yaml",
        resource(KWEAVE, "Freeze", "freeze", "", &format!("spec: {{rollback: '{stray}'}}")),
    );
    fleet
        .commit()
        .run(&format!("git branch -f shipped {good} && kweave ship"))
        .failure(&["frozen/a.yaml", "not an earlier commit"]);
}

#[test]
fn a_shallow_job_fetches_what_a_rollback_needs() {
    let Some(fleet) = team(AUTO) else { return };
    let first = fleet.tip();
    fleet.bump(1, 2).ship().sh(&format!("kweave rollback b --to {first}"));
    fleet
        .commit()
        .add_remote()
        .clone_to("ci", "--depth 1 --no-single-branch")
        .sh("kweave -C .git/ci ship --push");
    assert_eq!(fleet.tags_in(".git/origin"), "2 1");
}

#[test]
fn the_log_and_show_answer_by_date() {
    let Some(fleet) = has_tools(&["git"]).then(|| Team(Fleet::of(&pod("web", "web:1")))) else { return };
    let on = |day: u32, command: &str| {
        fleet.sh(&format!("GIT_COMMITTER_DATE=2026-03-0{day}T12:00:00Z kweave {command}"))
    };
    fleet.settings(BY_HAND).start_git();
    on(1, "ship --init");
    for (day, tag) in [(2, 1), (4, 2)] {
        fleet.template("app", &pod("web", &format!("web:{tag}")));
        on(day, &format!("approve '*' --reason 'day {day}\nKweave-Source: forged'"));
        fleet.commit();
        on(day, "ship");
    }
    assert!(fleet.sh("TZ=UTC kweave show a --at 2026-03-03").contains("web:1"));
    assert!(fleet.sh("TZ=UTC kweave show a/p-app --at 2026-03-04").contains("web:2"));
    fleet.run("kweave show a --at 2026-02-01").failure(&["nothing yet"]);
    fleet.run("kweave log --since soon").failure(&["not a date"]);

    let entries = fleet.json("TZ=UTC kweave log b --since 2026-03-03");
    let expected = json!([{
        "deployment": "b/p-app",
        "time": entries[0]["time"],
        "change": "change",
        "source": fleet.sh("git rev-parse HEAD"),
        "template": "app",
        "images": [{"from": "web:1", "to": "web:2"}],
        "approvedBy": "test <test@example.com>",
        "reason": "day 4\nKweave-Source: forged",
        "commit": fleet.tip(),
    }]);
    assert_eq!(json!(entries), expected);
    assert!(entries[0]["time"].as_str().unwrap().starts_with("2026-03-04T12:00:00"));
    assert_eq!(fleet.json("kweave log").len(), 4);
}

#[test]
fn status_finds_an_image_in_the_output_and_not_in_the_source() {
    let Some(shipped) = team(BY_HAND) else { return };
    shipped.bump(1, 2).sh("kweave approve a/p-app");
    shipped.commit().ship();
    let in_tree = Team(Fleet::of(&pod("web", "web:1")));
    in_tree.settings(BY_HAND);
    in_tree.sh("kweave render && kweave approve '*' && kweave render");
    in_tree.edit(POD, "web:1", "web:2").sh("kweave render && kweave approve a/p-app && kweave render");
    for fleet in [shipped, in_tree] {
        let holders = |glob| fleet.sh(&format!("kweave status --image '{glob}' -o name | xargs"));
        assert_eq!(
            ["*:1", "web:2", "web", "db*"].map(holders),
            ["b/p-app", "a/p-app", "a/p-app b/p-app", ""]
        );
    }
}
