//! `kweave render --keep-going`.

use super::*;

const KEEP_GOING: &str = "kweave render --keep-going --allow-exec";

impl Fleet {
    /// The run must say `words`, exit 1, and change nothing a second time.
    #[track_caller]
    fn keeps_going(&self, words: &[&str]) {
        self.run(KEEP_GOING).failure(words);
        self.unchanged_by(KEEP_GOING).failure(words);
    }
}

fn needing_dns(annotations: &str) -> String {
    config_map("settings", &format!("{EXPAND}, {annotations}"), "log: \"{{ site.metadata['Site.dns'] }}\"")
}

#[test]
fn a_missing_key_stops_one_deployment_until_it_is_there() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.site("a", "tier: edge, dns: one").template("app", &needing_dns(""));
    fleet.refuses(&["Site.dns"]);
    fleet.keeps_going(&["deployments/b/p-app/app.yaml", "Site.dns", "1 deployment failed"]);
    assert_eq!([&fleet.applied("a")["log"], &fleet.applied("b")["log"]], ["one", "info"]);
    fleet.expect("b/p-app", "Failed", "Site.dns");
    assert_eq!(fleet.state("b/p-app"), "Failed");
    fleet.refuses(&["Site.dns"]);
    fleet.refuses_command("approve b/p-app", &["Site.dns"]);
    assert_eq!(fleet.json("review")["blocked"][0]["state"], "Failed");

    fleet.site("b", "tier: edge, dns: two").renders_quietly();
    assert_eq!(fleet.applied("b")["log"], "two");
    assert_eq!(fleet.annotations("b/p-app").get("fn.kweave.dev/failure"), None);
}

#[test]
fn undoing_the_fault_restores_the_approval() {
    let fleet = Fleet::simple(MANUAL);
    fleet.ship();
    let files = fleet.files();
    fleet.template("app", &needing_dns(MANUAL)).keeps_going(&["2 deployments failed"]);
    fleet.template("app", &config_map("settings", MANUAL, "log: info")).render();
    assert!(fleet.files() == files);
}

#[test]
fn a_template_that_cannot_be_copied_fails_old_and_new_deployments() {
    let fleet = Fleet::simple("");
    fleet.render();
    fleet.write(
        "templates/app/kustomization.yaml",
        resource("kustomize.config.k8s.io/v1beta1", "Kustomization", "k", "", ""),
    );
    fleet.site("c", "tier: edge").keeps_going(&["Kustomization", "3 deployments failed"]);
    assert_eq!([fleet.state("a/p-app"), fleet.state("c/p-app")], ["Failed", "Failed"]);
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.run("rm templates/app/kustomization.yaml").success();
    fleet.renders_quietly();
    fleet.run("kweave status --check").success();
    assert_eq!(fleet.applied("c")["log"], "info");
}

#[test]
fn a_failed_parent_keeps_its_children() {
    for broken in [
        parent_of_leaf() + &needing_dns(""),
        parent_of_leaf().replace("templateId: leaf", "templateId: gone"),
    ] {
        let fleet = Fleet::of(&parent_of_leaf());
        fleet.template("leaf", &config_map("leaf", "", "")).render();
        let (deployments, outputs) = (fleet.deployments(), fleet.below("clusters"));
        fleet.template("app", &broken).keeps_going(&["2 deployments failed"]);
        assert_eq!(fleet.deployments(), deployments);
        assert!(fleet.below("clusters") == outputs);
        fleet.template("app", &parent_of_leaf()).renders_quietly();
        fleet.run("kweave status --check").success();
    }
}

#[test]
fn a_failed_plugin_stops_what_it_works_on_and_its_output_is_not_stored() {
    let of_site = "sites/b/job.yaml";
    for (kind, trigger, failed) in [
        ("prepare", "deployments/b/own/job.yaml", "b/own"),
        ("schedule", "deployments/b/own/job.yaml", "b/own"),
        ("schedule", of_site, "b/p-app"),
    ] {
        let fleet = Fleet::simple("");
        fleet.render();
        let triggers = "triggers: [{apiVersion: example.com/v1, kind: Job}]";
        fleet.settings(&format!("plugins: [{{name: broken, type: {kind}, exec: sh broken.sh, {triggers}}}]"));
        fleet.write("broken.sh", "echo hunter2 >&2; exit 3");
        fleet.write(trigger, resource("example.com/v1", "Job", "one", "", ""));
        fleet
            .edit("templates/app/app.yaml", "info", "debug")
            .keeps_going(&["hunter2", "1 deployment failed"]);
        assert_eq!(fleet.applied("a")["log"], "debug");
        assert_eq!(fleet.applied("b")["log"], if trigger == of_site { "info" } else { "debug" });
        assert_eq!(fleet.state(failed), "Failed");
        assert_eq!(fleet.run("grep -rl hunter2 .").success(), "./broken.sh\n");
    }
}

#[test]
fn a_fault_in_scheduling_stops_only_its_deployment() {
    let fleet = Fleet::simple("");
    fleet.write("deployments/b/own/chart.yaml", chart("", "chart: 7, unknown: field"));
    fleet.keeps_going(&["deployments/b/own/chart.yaml", "1 deployment failed"]);
    assert_eq!([fleet.state("b/own"), fleet.state("b/p-app")], ["Failed", "Scheduled"]);
    assert_eq!(fleet.applied("b")["log"], "info");
}

#[test]
fn a_fault_of_the_whole_fleet_still_writes_nothing() {
    let fleet = Fleet::simple("");
    fleet.topology(&on_edge("gone", ""));
    fleet.unchanged_by(KEEP_GOING).failure(&["there is no template"]);
}

#[test]
fn a_fault_in_a_secret_shows_none_of_its_value() {
    for expression in
        ["db://hunter2@{{ site.metadata['Site.dns'] }}", "{{ 'hunter2' | bool }}", "{{ 'hunter2' "]
    {
        let fleet = Fleet::of(&resource(
            "v1",
            "Secret",
            "db",
            EXPAND,
            &format!("stringData:\n  url: \"{expression}\""),
        ));
        let said = fleet.run("kweave render --keep-going; kweave status; kweave review; kweave why a p-app");
        let said = said.stderr.clone() + &said.success() + &fleet.read("schedule.yaml");
        assert!(said.contains("stringData.url") && !said.contains("hunter2"), "{said}");
        assert!(fleet.run("kweave why a p-app --show-secrets").success().contains("hunter2"));
    }
}
