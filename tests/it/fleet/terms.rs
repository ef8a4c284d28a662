//! An approval covers what the cluster gets, whatever shapes that besides the deployment's data.

use super::builder::*;
use crate::support::has_tools;

const SHIP: &str =
    "kweave render --allow-exec && kweave approve '*' --allow-exec && kweave render --allow-exec";

/// Shipped fleets whose site `a` has `log: first`, each with the file that this value comes from.
fn indirect() -> Vec<(Fleet, &'static str)> {
    let overridden = Fleet::simple("");
    overridden.settings("autoApprove: false");
    overridden.write("overrides/a/p-app/log.yaml", config_map("settings", OVERRIDE, "log: first"));

    let scheduled = Fleet::simple("");
    let plugin =
        "{name: mine, type: schedule, exec: sh plugin.sh, triggers: [{apiVersion: v1, kind: ConfigMap}]}";
    scheduled.settings(&format!("autoApprove: false, plugins: [{plugin}]"));
    scheduled.write("plugin.sh", "sed 's/log: info/log: first/'");

    let mut fleets = vec![(overridden, "overrides/a/p-app/log.yaml"), (scheduled, "plugin.sh")];
    if has_tools(&["helm"]) {
        let fleet = Fleet::of(&chart("", "chart: charts/db"));
        fleet.settings("autoApprove: false, helm: template").write(".krmignore", "charts/\n");
        fleet.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
        fleet.write("charts/db/templates/settings.yaml", config_map("settings", "", "log: first"));
        fleets.push((fleet, "charts/db/templates/settings.yaml"));
    }
    for (fleet, file) in &fleets {
        fleet.run(SHIP).success();
        assert_eq!(fleet.applied("a")["log"], "first", "{file}");
        fleet.passes_checks();
    }
    fleets
}

#[test]
fn an_edit_of_an_override_a_schedule_plugin_or_a_local_chart_waits() {
    for (fleet, file) in indirect() {
        fleet.edit(file, "first", "second").renders_quietly();
        fleet.expect("a/p-app", "AwaitingApproval", "");
        assert_eq!(fleet.applied("a")["log"], "first", "{file}");
        let shown = fleet.run("kweave approve a/p-app --allow-exec").success();
        assert!(shown.contains("second"), "{file}: {shown}");
        fleet.renders_quietly();
        assert_eq!(fleet.applied("a")["log"], "second", "{file}");
    }
}

#[test]
fn an_edit_between_the_approval_and_the_render_is_not_covered() {
    for approve in ["kweave approve a/p-app --allow-exec", ""] {
        for (fleet, file) in indirect() {
            fleet.edit(file, "first", "seen").render();
            match approve {
                "" => _ = fleet.claim("a/p-app"),
                command => _ = fleet.run(command).success(),
            }
            fleet.edit(file, "seen", "hidden").render();
            fleet.expect("a/p-app", "AwaitingApproval", "");
            assert_eq!(fleet.applied("a")["log"], "first", "{file}");
        }
    }
}

#[test]
fn an_edit_that_is_undone_or_has_no_effect_needs_no_approval() {
    for (fleet, file) in indirect() {
        let before = fleet.files();
        fleet.edit(file, "first", "second").render();
        fleet.edit(file, "second", "first").render();
        assert!(fleet.files() == before, "{file}");
        fleet.write(file, format!("# A comment\n{}", fleet.read(file)));
        fleet.render();
        fleet.expect("a/p-app", "Scheduled", "");
    }
}

#[test]
fn taking_an_override_or_a_schedule_plugin_away_waits_too() {
    for (fleet, file) in indirect().into_iter().take(2) {
        fleet.settings("autoApprove: false").run("rm -rf overrides").success();
        fleet.render();
        fleet.expect("a/p-app", "AwaitingApproval", "");
        assert_eq!(fleet.applied("a")["log"], "first", "{file}");
        fleet.run(SHIP).success();
        assert_eq!(fleet.applied("a")["log"], "info", "{file}");
    }
}

#[test]
fn what_a_schedule_plugin_adds_to_a_site_waits_with_its_deployments() {
    let fleet = Fleet::simple("");
    let plugin = "{name: mine, type: schedule, input: json, exec: sh plugin.sh, triggers: [{apiVersion: v1, kind: ConfigMap}]}";
    let added = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "first"}}"#;
    fleet.settings(&format!("autoApprove: false, plugins: [{plugin}]"));
    fleet.write("plugin.sh", format!(r#"sed 's/"items": *\[/&{added},/'"#));
    fleet.render();
    assert!(fleet.names("clusters").is_empty());
    fleet.run(SHIP).success();
    fleet.edit("plugin.sh", "first", "second").render();
    fleet.expect("a/p-app", "AwaitingApproval", "");
    assert_eq!(fleet.names("clusters/a/mine"), ["Secret/first"]);
    fleet.run(SHIP).success();
    assert_eq!(fleet.names("clusters/a/mine"), ["Secret/second"]);
}
