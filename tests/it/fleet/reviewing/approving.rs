//! `kweave approve --change`, and the commands that a review offers.

use super::*;

impl Team {
    /// Pastes the command of the review's last group.
    #[track_caller]
    fn paste(&self, options: &str) {
        let review = self.review(options);
        self.run(text(&list(&review["groups"]).last().unwrap()["approve"])).success();
    }
}

#[test]
fn an_id_approves_what_was_shown_and_nothing_else() {
    in_both(&settings(&["log: info"]), |team| {
        team.edit(TEMPLATE, "info", "debug");
        let review = team.review("");
        let command = text(&review["groups"][0]["approve"]);
        assert_eq!(command, format!("kweave approve --change {}", text(&review["groups"][0]["change"])));
        assert_eq!(team.review("--show-secrets")["groups"][0]["approve"], command);

        team.edit(TEMPLATE, "debug", "evil").unchanged_by(command).failure(&["no longer", "kweave review"]);
        team.edit(TEMPLATE, "evil", "debug")
            .site("a", "tier: core")
            .unchanged_by(command)
            .failure(&["no longer"]);
        team.site("a", "tier: edge, net: 0").site("f", "tier: edge");
        team.unchanged_by(&format!("{command} --diff")).success();
        // Nothing has been rendered so far.
        team.run(command).success();
        assert_eq!(team.publish().outline(""), ["waits first f"]);
        team.unchanged_by(command).failure(&["no longer"]);
    });
}

#[test]
fn a_site_that_joins_the_group_changes_its_id() {
    in_both(&settings(&["log: info"]), |team| {
        let review = team.site("f", "tier: edge").run("kweave review -o json").success();
        let review: Value = serde_json::from_str(&review).unwrap();
        team.site("g", "tier: edge")
            .unchanged_by(text(&review["groups"][0]["approve"]))
            .failure(&["no longer"]);
    });
}

#[test]
fn the_command_of_a_narrowed_review_approves_only_its_part() {
    in_both(&settings(&["log: info"]), |team| {
        team.edit(TEMPLATE, "info", "debug");
        team.paste("--select 'net != 0'");
        assert_eq!(team.waiting(), ["a"]);
        team.paste("");

        team.site("old", "tier: edge");
        team.publish();
        for site in ["f", "g", "h", "i", "-j"] {
            team.site(site, "tier: edge");
        }
        team.paste("--since main -- -j/p-app");
        team.paste("--since main");
        assert_eq!(team.waiting(), ["old"]);
    });
}

#[test]
fn the_command_works_beside_a_failure_for_a_removal_and_from_another_directory() {
    in_both(&settings(&["net: \"{{ site.metadata['Site.net'] }}\""]), |team| {
        team.site("broken", "tier: edge").site("a", "tier: core");
        team.paste("--keep-going");
        assert_eq!(team.outline("--keep-going"), ["ships removal a"]);

        team.remove("sites/broken").site("b", "tier: edge, net: 9");
        let script = "cd sites && eval \"$(kweave -C .. review | sed -n 's/^To approve: //p')\"";
        team.run(script).success();
        assert_eq!(team.publish().outline(""), [""; 0]);
    });
}

#[test]
fn the_command_approves_what_a_chart_gives() {
    if !has_tools(&["git", "helm"]) {
        return;
    }
    for home in [Home::Tree, Home::Branch] {
        let fleet = Fleet::of(&chart("", "chart: charts/db"));
        fleet.settings("autoApprove: false, helm: template");
        fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
        fleet.write("charts/db/templates/settings.yaml", config_map("settings", "", "size: one"));
        let team = Team::of(fleet, home);
        team.edit("charts/db/templates/settings.yaml", "one", "two");
        let review = team.review("--allow-exec");
        let command = text(&review["groups"][0]["approve"]);
        team.edit("charts/db/templates/settings.yaml", "two", "six")
            .unchanged_by(command)
            .failure(&["no longer"]);
        team.edit("charts/db/templates/settings.yaml", "six", "two").run(command).success();
        assert_eq!(team.publish().outline("--allow-exec"), [""; 0]);
    }
}

#[test]
fn the_removal_of_every_deployment_waits() {
    in_both(&settings(&["log: info"]), |team| {
        team.remove("topologies");
        assert_eq!(team.outline(""), ["waits removal a b c d eu/e"]);
        team.paste("");
        assert_eq!(team.outline(""), ["ships removal a b c d eu/e"]);
    });
}
