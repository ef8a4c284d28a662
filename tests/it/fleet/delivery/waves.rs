//! `sync: argocd`.

use super::*;

const WAVE: &str = "argocd.argoproj.io/sync-wave";

#[test]
fn waves_give_the_order_and_need_no_approval() {
    on_both_kinds("autoApprove: false", |fleet| {
        let with_wave = |name, wave| object("v1", "ConfigMap", name, &format!("{WAVE}: '{wave}'"), "");
        let hook = object("batch/v1", "Job", "migrate", "helm.sh/hook: pre-install", "");
        let custom = object("other.org/v1", "Thing", "thing", "", "");
        fleet.place(
            "db",
            &(namespace() + &with_wave("early", -3) + &settings("db") + &with_wave("late", 5)),
            "",
        );
        fleet.place("web", &(settings("web") + &with_wave("first", -1) + &hook + &custom), "db/app");
        fleet.place("ui", &settings("ui"), "web/app").approve("*");
        let before = fleet.fetched().resources("clusters");

        fleet.edit("fleet.yaml", "autoApprove: false", "autoApprove: false, sync: argocd").deliver();
        fleet.run("kweave status --check").success();
        let fetched = fleet.fetched();
        let annotation =
            |name: &str, key: &str| fetched.get("clusters", name)["metadata"]["annotations"][key].take();
        for (name, wave) in [
            ("Namespace/shop", "-4"),
            ("ConfigMap/early", "-3"),
            ("ConfigMap/db", "0"),
            ("ConfigMap/late", "5"),
            ("Job/migrate", "6"),
            ("ConfigMap/first", "7"),
            ("ConfigMap/web", "8"),
            ("ConfigMap/ui", "9"),
        ] {
            assert_eq!(annotation(name, WAVE), wave, "{name}");
        }
        assert_eq!(annotation("Job/migrate", "argocd.argoproj.io/hook"), "Sync");
        assert_eq!(
            annotation("Thing/thing", "argocd.argoproj.io/sync-options"),
            "SkipDryRunOnMissingResource=true"
        );

        // An approval shows what a person has changed, and not the waves.
        fleet.edit("templates/ui/app.yaml", "info", "debug").deliver();
        let shown = fleet.run("kweave approve --diff '*'").success();
        assert!(shown.contains("debug") && !shown.contains("argocd"), "{shown}");

        fleet.edit("templates/ui/app.yaml", "debug", "info").edit("fleet.yaml", ", sync: argocd", "");
        fleet.deliver();
        assert_eq!(fleet.fetched().resources("clusters"), before);
    });
}

#[test]
fn hints_hide_no_edit_from_an_approval() {
    let fleet = Fleet::of(&object("v1", "ConfigMap", "settings", MANUAL, ""));
    fleet.settings("sync: argocd").settle("kweave render && kweave approve '*' && kweave render");
    let file = "clusters/a/p-app/app.yaml";
    let text = fleet.read(file);
    fleet.edit(file, &format!("{WAVE}: \"0\""), &format!("{WAVE}: \"7\"")).render();
    assert_eq!(fleet.read(file), text);
    fleet.edit(file, WAVE, "example.com/other").render();
    fleet.expect("a/p-app", "AwaitingApproval", "not the ones that were approved");
}
