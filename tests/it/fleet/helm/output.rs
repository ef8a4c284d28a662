//! What becomes of the output of `helm template`.

use serde_json::json;

use super::with_local_chart;
use crate::fleet::builder::*;
use crate::support::has_tools;

#[test]
fn helm_runs_only_if_allowed_and_its_failure_changes_nothing() {
    if !has_tools(&["helm"]) {
        return;
    }
    let fleet = with_local_chart(&chart("", "chart: charts/db"));
    fleet.settings("").settle("kweave eval prepare && kweave eval schedule --allow-exec helm=template");
    assert_eq!(fleet.applied("a")["release"], "default/db");
    fleet.unchanged_by("kweave eval schedule helm=template").failure(&["--allow-exec"]);
    fleet.settings("helm: template").write("charts/db/templates/broken.yaml", "{{ fail \"no good\" }}");
    fleet.refuses(&["HelmChart", "no good"]);
}

#[test]
fn delete_and_rollback_hooks_are_left_out() {
    if !has_tools(&["helm"]) {
        return;
    }
    let hooks = [
        ("wipe", "pre-delete"),
        ("undo", "Post-Delete, pre-rollback,post-rollback"),
        ("migrate", "pre-rollback, pre-upgrade"),
        ("seed", "post-install"),
        ("probe", "test"),
    ];
    let jobs =
        hooks.map(|(name, hook)| resource("batch/v1", "Job", name, &format!("helm.sh/hook: '{hook}'"), ""));
    let fleet = with_local_chart(&chart("", "chart: charts/db"));
    fleet.write("charts/db/templates/hooks.yaml", jobs.concat());
    fleet.warns(&["hooks are left out", "Job wipe (pre-delete)", "Job undo"]);
    assert_eq!(fleet.names("clusters/a"), ["ConfigMap/settings", "Job/migrate", "Job/seed"]);
}

#[test]
fn a_deployments_images_and_labels_reach_its_chart() {
    if !has_tools(&["helm"]) {
        return;
    }
    let configs = [
        ("Images", "tag", "", "images: [{name: shop/db, newTag: '{{ site.id }}'}]"),
        ("Labels", "site", "", "labels: {site: '{{ site.id }}'}"),
        ("Labels", "unused", "nephio.org/prepare: Never", "labels: {unused: it}"),
    ];
    let configs = configs
        .map(|(kind, name, marks, spec)| resource(KWEAVE, kind, name, marks, &format!("spec: {{{spec}}}")));
    let fleet = with_local_chart(&(chart("", "chart: charts/db") + &configs.concat()));
    fleet.site("b", "tier: edge").write("charts/db/templates/pod.yaml", pod("db", "shop/db:1.0"));
    fleet.render();
    // Both sites share one run of Helm, and each still gets its own edits.
    for site in ["a", "b"] {
        let pod = fleet.get(&format!("clusters/{site}"), "Pod/db");
        assert_eq!(pod["spec"]["containers"][0]["image"], format!("shop/db:{site}"));
        assert_eq!(pod["metadata"]["labels"], json!({"site": site}));
    }
    assert!(!fleet.render().contains("matched no image"));
    fleet.edit("charts/db/templates/pod.yaml", "shop/db", "shop/other");
    fleet.warns(&["the rule for \"shop/db\" matched no image"]);
}

#[test]
fn approve_and_edit_follow_the_mode_that_a_pipelines_config_chooses() {
    if !has_tools(&["helm"]) {
        return;
    }
    for schedule in [
        "{exec: kweave-schedule helm=template}",
        "{exec: kweave-schedule, configMap: {helm: template}}",
        "{image: example.com/kweave-schedule:v1, configPath: config.yaml}",
    ] {
        let fleet = with_local_chart(&chart(MANUAL, "chart: charts/db"));
        let pipeline = format!("pipeline: {{mutators: [{{exec: kweave-prepare}}, {schedule}]}}");
        fleet.settings("").write("Kptfile", resource("kpt.dev/v1", "Kptfile", "fleet", "", &pipeline));
        fleet.write("config.yaml", resource(KWEAVE, "Schedule", "config", "", "spec: {helm: template}"));
        fleet.run("VISUAL='sed -i s,default/db,mine,' kweave edit a/p-app --allow-exec").success();
        fleet.render();
        fleet.run("kweave approve a/p-app --allow-exec").success();
        fleet.render();
        assert_eq!(fleet.applied("a")["release"], "mine", "{schedule}");
    }
}
