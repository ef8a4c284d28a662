//! `sync: flux`. The controllers do not run here, so these tests hold the output that `.ci/flux-controllers` has them apply.

use serde_json::json;

use super::encrypted::{seal, secret};
use super::*;

/// By name: the `spec` of each Kustomization that the cluster's own one gathers.
fn specs(fetched: &Fleet) -> Value {
    let entry =
        |found: Value| (found["metadata"]["name"].as_str().unwrap().to_owned(), found["spec"].clone());
    Value::Object(gathered(fetched, "sync/a", &[]).into_iter().map(entry).collect())
}

/// What a Kustomization lists, and so does not prune. Each that it does not apply has its policy after it.
fn inventory(fetched: &Fleet, name: &str) -> Vec<String> {
    let spec = &specs(fetched)[name];
    let components = spec["components"].as_array().cloned().unwrap_or_default();
    let describe = |object: &Value| {
        let policy = object["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/ssa"].as_str();
        format!("{} {}", object["metadata"]["name"].as_str().unwrap(), policy.unwrap_or_default())
            .trim()
            .to_owned()
    };
    let mut listed: Vec<_> =
        gathered(fetched, spec["path"].as_str().unwrap(), &components).iter().map(describe).collect();
    listed.sort();
    listed
}

#[test]
fn each_directory_gets_a_kustomization_and_no_object_changes() {
    if !has_tools(&["kustomize", "sops", "age-keygen"]) {
        return;
    }
    on_both_kinds("autoApprove: false", |fleet| {
        fleet.place("db", &settings("db"), "").place("Only_Shared", &namespace(), "db/app");
        fleet.place("web", &settings("web"), "Only_Shared/app");
        seal(fleet, "templates/db/login.yaml", &secret("login"));
        fleet.approve("*");
        let before = fleet.fetched().resources("clusters");
        fleet.edit("fleet.yaml", "autoApprove: false", "autoApprove: false, sync: flux").deliver();
        assert_eq!(fleet.fetched().resources("clusters"), before);

        let specs = specs(&fleet.fetched());
        assert_eq!(specs.as_object().unwrap().len(), 3);
        let web = &specs["kweave-web-app"];
        assert_eq!(web["dependsOn"], json!([{"name": "kweave-00-shared"}, {"name": "kweave-db-app"}]));
        assert_eq!(
            json!([web["path"], web["wait"], web["prune"], web["decryption"]]),
            json!(["./clusters/a/web-app", true, true, null])
        );
        assert_eq!(
            specs["kweave-db-app"]["decryption"],
            json!({"provider": "sops", "secretRef": {"name": "sops-age"}})
        );
        assert_eq!(specs["kweave-00-shared"]["dependsOn"], json!([]));

        fleet.edit("fleet.yaml", ", sync: flux", "").deliver();
        assert!(!fleet.fetched().has("sync/a/kweave-web-app.yaml"));
    });
}

#[test]
fn an_object_that_moves_stays_listed_where_it_was() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    on_both_kinds("sync: flux", |fleet| {
        let role = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", "", "rules: []");
        fleet.place("old", &(settings("one") + &settings("two") + &role), "").deliver();
        fleet
            .place("old", &settings("one"), "")
            .place("new", &(settings("two") + &role), "old/app")
            .deliver();
        assert_eq!(
            inventory(&fleet.fetched(), "kweave-old-app"),
            ["one", "reader IfNotPresent", "two Ignore"]
        );

        // A Kustomization that is deleted takes its objects along at once, so it stays.
        fleet.unplace("old").place("new", &(settings("one") + &settings("two")), "").deliver();
        assert_eq!(inventory(&fleet.fetched(), "kweave-old-app"), ["one Ignore", "two Ignore"]);

        fleet.place("old", &settings("one"), "").place("new", &settings("three"), "").deliver();
        assert_eq!(inventory(&fleet.fetched(), "kweave-old-app"), ["one"]);
        assert_eq!(inventory(&fleet.fetched(), "kweave-new-app"), ["one Ignore", "three"]);

        // Flux prunes nothing if its path is gone.
        fleet.unplace("old").unplace("new").remove("sites/a");
        fleet.deliver();
        let files =
            || Vec::from_iter(fleet.fetched().files().into_keys().filter(|file| file.starts_with("sync/")));
        assert_eq!(files(), ["sync/a/.gitkeep"]);
        fleet.run("kweave site rm --forget a").success();
        fleet.deliver();
        assert!(files().is_empty());
    });
}

#[test]
fn a_rollback_takes_the_order_back_and_deletes_nothing_that_it_moves() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    on_both_kinds("sync: flux", |fleet| {
        if !fleet.is_shipped {
            return;
        }
        fleet
            .place("db", &settings("db"), "")
            .place("web", &(settings("web") + &settings("moving")), "db/app")
            .deliver();
        let first = fleet.run("git rev-parse shipped").success();
        fleet
            .place("db", &(settings("db") + &settings("moving")), "web/app")
            .place("web", &settings("web"), "")
            .deliver();
        fleet.run(&format!("kweave rollback a --to {}", first.trim())).success();
        fleet.deliver();
        let fetched = fleet.fetched();
        assert_eq!(specs(&fetched)["kweave-web-app"]["dependsOn"], json!([{"name": "kweave-db-app"}]));
        assert_eq!(inventory(&fetched, "kweave-db-app"), ["db", "moving Ignore"]);
        assert_eq!(inventory(&fetched, "kweave-web-app"), ["moving", "web"]);
    });
}

#[test]
fn no_kustomization_waits_for_ever() {
    if !has_tools(&["kustomize"]) {
        return;
    }
    on_both_kinds("sync: flux", |fleet| {
        let claim = object("v1", "PersistentVolumeClaim", "shared", "", "");
        fleet
            .place("db", &(settings("db") + &claim), "")
            .place("web", &(settings("web") + &claim), "db/app")
            .deliver();
        // The output of `web` keeps its order while it waits, and that of `db` is the opposite.
        fleet.place("db", &(settings("db") + &claim), "web/app");
        fleet.place("web", &object("v1", "ConfigMap", "web", MANUAL, ""), "").deliver();
        let specs = specs(&fleet.fetched());
        let needs = ["kweave-db-app", "kweave-web-app"]
            .map(|name| specs[name]["dependsOn"].as_array().unwrap().len());
        assert_eq!(needs, [2, 1]);
        // A claim may be bound only once a deployment's pod runs.
        assert_eq!(specs["kweave-00-shared"]["wait"], false);
    });
}

#[test]
fn paths_are_from_the_top_of_the_repository_and_other_files_stay() {
    if !has_tools(&["git"]) {
        return;
    }
    let (fleet, top) = (Fleet::of(&settings("web")), Fleet(Scratch::new()));
    fleet.settings("sync: flux").write("sync/a/mine.yaml", settings("mine"));
    top.start_git();
    top.run(&format!(
        "mkdir ops && cp -r '{}' ops/fleet && kweave render ops/fleet",
        fleet.path("").display()
    ))
    .success();
    let file = "ops/fleet/sync/a/kweave-p-app.yaml";
    assert_eq!(data(&top.read(file))[0]["spec"]["path"], "./ops/fleet/clusters/a/p-app");
    top.run("kweave render --check && mv .git hidden && kweave render --check ops/fleet && mv hidden .git")
        .success();

    // A conflict in what kweave wrote there is settled by writing it anew.
    let text = top.read(file);
    top.edit(
        file,
        "  prune: true\n",
        "<<<<<<< ours\n  prune: false\n=======\n  force: true\n>>>>>>> theirs\n",
    );
    top.run("kweave render ops/fleet").success();
    assert_eq!(top.read(file), text);

    top.run("git add -A && git commit -qm first && kweave -C ops/fleet ship --init").success();
    assert_eq!(top.run(&format!("git show shipped:{file}")).success(), text);
    assert_eq!(top.names("ops/fleet/sync"), ["ConfigMap/mine"]);
}
