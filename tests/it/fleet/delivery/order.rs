//! `after`, and what else a deployment waits for.

use super::*;

#[test]
fn a_deployment_is_held_until_those_before_it_have_an_output() {
    on_both_kinds("autoApprove: false", |fleet| {
        fleet.place("db", &settings("db"), "").place("web", &settings("web"), "db/app");
        fleet.place("ui", &settings("ui"), "web/app");
        fleet.approve("a/{web,ui}-app");
        fleet.expect("web", "Held", "after a/db-app, which has no output yet");
        fleet.expect("ui", "Held", "after a/web-app");
        assert!(fleet.on_cluster().is_empty());
        fleet.approve("a/db-app");
        assert_eq!(fleet.on_cluster(), ["ConfigMap/db", "ConfigMap/ui", "ConfigMap/web"]);

        // An output that is out of date counts, and the order itself needs no approval.
        fleet.place("db", &settings("db2"), "").place("web", &settings("web2"), "db/app");
        fleet.place("ui", &settings("ui"), "db/app").approve("a/web-app");
        fleet.expect("ui", "Scheduled", "");
        assert_eq!(fleet.on_cluster(), ["ConfigMap/db", "ConfigMap/ui", "ConfigMap/web2"]);
    });
}

#[test]
fn what_is_needed_is_not_removed_before_what_needs_it() {
    on_both_kinds("", |fleet| {
        fleet.place("disk", &settings("disk"), "").place("db", &settings("db"), "disk/app");
        fleet.place("web", &settings("web"), "db/app").deliver();
        assert!(fleet.unplace("db").unplace("disk").deliver().contains("a/web-app comes after it"));
        assert_eq!(fleet.on_cluster(), ["ConfigMap/db", "ConfigMap/disk", "ConfigMap/web"]);
        fleet.expect("disk", "Held", "a/db-app comes after it");

        // A removal counts against `maxPrune` once, and not at each run that it waits.
        fleet.edit("fleet.yaml", "spec: {", "spec: {maxPrune: 0, ").deliver();
        fleet.edit("fleet.yaml", "maxPrune: 0, ", "");

        // The version on the cluster still needs them, while the one that does not awaits approval.
        fleet.place("web", &object("v1", "ConfigMap", "alone", MANUAL, ""), "").deliver();
        assert_eq!(fleet.on_cluster().len(), 3);
        fleet.approve("a/web-app");
        assert_eq!(fleet.on_cluster(), ["ConfigMap/alone"]);
    });
}

#[test]
fn an_approved_removal_waits_too_and_a_new_placement_cancels_it() {
    on_both_kinds("autoApprove: false", |fleet| {
        fleet.place("db", &settings("db"), "").place("web", &settings("web"), "db/app").approve("*");
        fleet.unplace("db").approve("a/db-app");
        fleet.expect("db", "Held", "nothing places it any more");
        if !fleet.is_shipped {
            fleet.edit("clusters/a/db-app/app.yaml", "info", "debug").render();
            fleet.run("kweave render --check").failure(&["a/db-app"]);
            fleet.edit("clusters/a/db-app/app.yaml", "debug", "info").deliver();
            fleet.run("kweave render --check").success();
        }
        fleet.place("db", &settings("db"), "").deliver();
        fleet.expect("db", "Scheduled", "");
        fleet.unplace("db").unplace("web").approve("*");
        assert!(fleet.on_cluster().is_empty());
    });
}

#[test]
fn a_template_names_an_entry_of_the_same_package_also_when_it_is_nested() {
    let entries = |sites: &str| {
        stated("Template", "db", "templateId: db")
            + &stated("Template", "app", "templateId: app")
            + &stated(
                "Placement",
                "p",
                &format!("templates: [{{template: app, after: [db], {sites}}}, {{template: db, {sites}}}]"),
            )
    };
    let fleet = Fleet::of(&settings("web"));
    fleet.template("db", &object("v1", "ConfigMap", "db", MANUAL, ""));
    fleet.topology(&(stated("Site", "a", "siteId: a") + &entries("sites: [a]"))).render();
    fleet.expect("a/p-app", "Held", "after a/p-db,");

    fleet.template("parent", &entries("")).topology(&on_edge("parent", "")).render();
    let child = fleet.deployments().into_iter().find(|id| id.starts_with("b/p-app-")).unwrap();
    fleet.expect(&child, "Held", &format!("after {},", child.replace("app", "db")));
}

#[test]
fn the_functions_keep_the_order_when_they_run_one_by_one() {
    on_both_kinds("sync: flux", |fleet| {
        if !fleet.is_shipped {
            fleet.place("db", &settings("db"), "").place("web", &settings("web"), "db/app");
            fleet.settle("kweave eval prepare && kweave eval metadata && kweave eval schedule");
            assert!(fleet.read("sync/a/kweave-web-app.yaml").contains("name: kweave-db-app"));
            fleet.passes_checks();
        }
    });
}

#[test]
fn a_cycle_and_a_name_that_nothing_has_are_errors() {
    on_both_kinds("", |fleet| {
        fleet.place("db", &settings("db"), "web/app");
        for (after, words) in [
            ("db/app", "cycle, db-app after web-app after db-app"),
            ("app", "cycle, web-app after web-app"),
            ("dbb/app", "did you mean"),
            ("a/b/c", "TEMPLATE or PLACEMENT/TEMPLATE"),
            ("''", "TEMPLATE or PLACEMENT/TEMPLATE"),
        ] {
            fleet.place("web", &settings("web"), after).refuses(&["Placement", words]);
        }
    });
}

#[test]
fn a_version_of_a_kind_is_awaited_and_is_not_taken_away() {
    on_both_kinds("autoApprove: false", |fleet| {
        let database = |version| object(&format!("example.com/{version}"), "Database", "orders", "", "");
        let version = || fleet.fetched().get("clusters/a", "Database/orders")["apiVersion"].take();
        fleet.place("operator", &crd(&["v1"]), "").place("web", &database("v1"), "").approve("*");
        fleet
            .place("operator", &crd(&["v1", "v2"]), "")
            .place("web", &database("v2"), "")
            .approve("a/web-app");
        fleet.expect("web", "Held", "does not serve until a/operator-app is scheduled");
        assert_eq!(version(), "example.com/v1");
        fleet.approve("a/operator-app");
        assert_eq!(version(), "example.com/v2");

        fleet
            .place("operator", &crd(&["v3"]), "")
            .place("web", &database("v3"), "")
            .approve("a/operator-app");
        fleet.expect("operator", "Held", "would stop serving example.com/v2");
        fleet.approve("a/web-app");
        assert_eq!(version(), "example.com/v3");
    });
}

#[test]
fn under_sync_an_object_stays_until_its_next_deployment_has_it() {
    on_both_kinds("autoApprove: false, sync: argocd", |fleet| {
        let (both, all) = (settings("one") + &settings("two"), ["ConfigMap/one", "ConfigMap/two"]);
        fleet.place("old", &both, "").approve("*");
        fleet.place("old", &settings("one"), "").place("new", &settings("two"), "").approve("a/old-app");
        fleet.expect("old", "Held", "would leave the cluster until a/new-app is scheduled");
        assert_eq!(fleet.on_cluster(), all);
        fleet.approve("a/new-app");
        fleet.expect("old", "Scheduled", "");

        fleet.unplace("old").place("new", &both, "").approve("a/old-app");
        assert_eq!(fleet.on_cluster(), all);
        fleet.approve("a/new-app");
        assert_eq!(fleet.fetched().names("clusters/a/new-app"), all);
        assert_eq!(fleet.on_cluster(), all);
    });
}
