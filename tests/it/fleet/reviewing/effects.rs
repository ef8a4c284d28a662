//! What ships, what waits, and what a merge adds to either.

use super::*;

#[test]
fn what_ships_comes_first_and_says_what_writes_it() {
    in_both(&settings(&["log: info"]), |team| {
        team.edit(TEMPLATE, "info", "debug")
            .run("kweave render && kweave approve a/p-app b/p-app c/p-app")
            .success();
        assert_eq!(team.outline(""), ["ships change a b c", "waits change d eu/e"]);
        assert_eq!(team.review("")["groups"][0]["written"], false);
        let command = if team.home == Home::Tree { "`kweave render`" } else { "`kweave ship`" };
        let told = team.run("kweave review").success();
        assert!(told.starts_with("Ships: 3 deployments change") && told.contains(command), "{told}");
        assert_eq!(team.publish().outline(""), ["waits change d eu/e"]);
    });
}

#[test]
fn what_already_waited_is_only_counted() {
    in_both(&settings(&["log: info"]), |team| {
        team.edit(TEMPLATE, "info", "debug");
        team.publish().write("README.md", "Notes");
        assert_eq!(team.outline("--since main"), [""; 0]);
        assert_eq!(team.review("--since main")["alreadyWaiting"], 5);
        assert!(
            team.run("kweave review --since main")
                .success()
                .contains("5 deployments that already waited at main")
        );

        team.site("f", "tier: edge").run("kweave render && kweave approve a/p-app").success();
        assert_eq!(team.outline("--since main"), ["ships change a", "waits first f"]);
        assert_eq!(team.review("--since main")["alreadyWaiting"], 4);
        team.commit().site("g", "tier: edge");
        assert_eq!(team.outline("--since main"), ["waits first g"]);
        assert_eq!(team.review("--since main")["alreadyPending"], 1);

        team.edit(TEMPLATE, "debug", "warn");
        assert_eq!(team.review("--since main")["alreadyWaiting"], 0);
    });
}

#[test]
fn an_edit_of_a_local_chart_does_not_pass_for_what_waited() {
    if !has_tools(&["git", "helm"]) {
        return;
    }
    let fleet = Fleet::of(&chart("", "chart: charts/db"));
    fleet.settings("autoApprove: false, helm: template");
    fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    fleet.write("charts/db/templates/settings.yaml", config_map("settings", "", "size: one"));
    let team = Team::of(fleet, Home::Tree);
    team.edit("charts/db/templates/settings.yaml", "one", "two");
    team.publish().write("README.md", "Notes");
    assert_eq!(team.outline("--allow-exec --since main"), [""; 0]);
    team.edit("charts/db/templates/settings.yaml", "two", "three");
    assert_eq!(team.outline("--allow-exec --since main"), ["waits change a b"]);
}

#[test]
fn every_difference_in_clusters_is_shown() {
    if !has_tools(&["git"]) {
        return;
    }
    let team = Team::running(&settings(&["log: info"]), Home::Tree);
    team.edit(TEMPLATE, "info", "debug");
    team.publish().remove("clusters/a/p-app").edit("clusters/b/p-app/app.yaml", "info", "trace");
    // A copy that sorts before the original, a manifest that kweave is told to pass over, and a file that is none.
    team.write("clusters/c/0.yaml", config_map("settings", "", "log: forged"));
    team.write("clusters/d/quiet.yaml", pod("miner", "other/miner")).write(".krmignore", "quiet.yaml\n");
    team.write("clusters/d/kustomization.yaml", "resources: []\n");
    let mut shipping = team.outline("--since main");
    shipping.retain(|line| line.starts_with("ships"));
    assert_eq!(
        shipping,
        [
            "ships removal a",
            "ships change b",
            "ships first c/0.yaml",
            "ships first d/kustomization.yaml",
            "ships first d/quiet.yaml"
        ]
    );
    let told = team.run("kweave review --since main --full").success();
    for line in ["+  log: trace", "log: forged", "other/miner", "+resources: []"] {
        assert!(told.contains(line), "{line} is not in:\n{told}");
    }
}

#[test]
fn a_hand_edit_that_a_render_would_undo_ships_until_then() {
    if !has_tools(&["git"]) {
        return;
    }
    let team = Team::of(Fleet::of(&settings(&["log: info"])), Home::Tree);
    team.edit("clusters/a/p-app/app.yaml", "info", "trace");
    let review = team.review("--since main");
    let stages: Vec<_> =
        list(&review["groups"]).iter().map(|group| (text(&group["effect"]), &group["written"])).collect();
    assert_eq!(stages, [("ships", &true.into()), ("ships", &false.into())]);
    assert!(text(&review["groups"][0]["diff"]).contains("+  log: trace"));
}

#[test]
fn what_would_fail_is_shown_as_failing_while_it_waits() {
    in_both(&settings(&["log: info"]), |team| {
        team.edit(TEMPLATE, "info", "debug").site("f", "tier: edge");
        team.publish().edit(TEMPLATE, "debug", "\"{{ site.metadata['Site.none'] }}\"");
        team.run("kweave review").failure(&["Site.none"]);
        let review = team.review("--keep-going");
        assert_eq!(review["groups"], serde_json::json!([]));
        let blocked = list(&review["blocked"]).iter();
        let blocked: Vec<_> = blocked
            .map(|one| (text(&one["state"]), text(&one["output"]), list(&one["deployments"]).len()))
            .collect();
        assert_eq!(blocked, [("Failed", "kept", 5), ("Failed", "none", 1)]);
    });
}
