//! That what a group shows is true of each member, and that the odd one stands out.

use super::*;

#[test]
fn context_that_differs_from_site_to_site_is_left_out() {
    in_both(&settings(&["own: \"{{ site.id }}\"", "near: same", "log: info", "after: same"]), |team| {
        team.edit(TEMPLATE, "info", "debug");
        let diff = "--- a/ConfigMap settings\n+++ b/ConfigMap settings\n@@\n   near: same\n-  log: info\n+  log: debug\n   after: same\n";
        assert_eq!(team.review("")["groups"][0]["diff"], diff);
        assert!(text(&team.review("a/p-app")["groups"][0]["diff"]).contains("   own: \"a\"\n"));
    });
}

#[test]
fn a_first_deployment_that_differs_from_its_siblings_stands_alone() {
    in_both(&settings(&["own: \"{{ site.id }}\"", "log: info"]), |team| {
        for site in ["f", "g", "h", "i"] {
            team.site(site, "tier: edge");
        }
        assert_eq!(team.outline(""), ["waits first f g h i"]);
        team.write("overrides/g/p-app/log.yaml", config_map("settings", OVERRIDE, "log: trace"));
        assert_eq!(team.outline(""), ["waits first g", "waits first f h i"]);
        if team.home == Home::Tree {
            team.publish().edit("deployments/h/p-app/app.yaml", "info", "warn");
            assert_eq!(team.outline("--full"), ["waits first g", "waits first h", "waits first f i"]);
        }
    });
}

#[test]
fn a_rare_value_comes_first_although_another_differs_for_every_site() {
    in_both(&settings(&["log: info"]), |team| {
        let size = "size: \"{{ 'huge' if site.metadata['Site.net'] == '3' else 'small' }}\"";
        team.template("app", &settings(&["log: info", "own: \"{{ site.id }}\"", size]));
        assert_eq!(team.review("")["groups"][0]["values"][0]["values"], serde_json::json!(["d", "huge"]));
    });
}

#[test]
fn a_hidden_value_that_a_person_changed_stands_alone() {
    if !has_tools(&["git"]) {
        return;
    }
    let team = Team::running(&resource("v1", "Secret", "db", "", "stringData:\n  password: one"), Home::Tree);
    team.edit(TEMPLATE, "one", "two");
    team.publish().edit("deployments/c/p-app/app.yaml", "two", "mine");
    assert_eq!(team.outline(""), ["waits change c", "waits change a b d eu/e"]);
}
