//! Databases that earlier versions stored.

use serde_json::{Value, json};

use super::{Backend, Checkout, OVERLAY};
use crate::support::{Scratch, project};

on_both_backends! {
    version_1_keeps_its_rows_in_every_state,
    commands_side_by_side_upgrade_once,
    a_failed_upgrade_leaves_version_1,
}

/// What a query written against version 1 can name.
const QUERIES: &str = "
    SELECT type, id, template, site, prepared, approved, fleet FROM packages ORDER BY 1, 2;
    SELECT * FROM metadata ORDER BY 1, 2, 3, 5;
    SELECT * FROM own_metadata ORDER BY 1, 2, 3;
    SELECT * FROM effective_metadata ORDER BY 1, 2, 3";

/// In each, `Site.owner` is synced, `Site.rack` was updated in SQL, and Chicago's row has no fleet yet.
fn stored<'b>(backend: &'b Backend, version: &str) -> Checkout<'b> {
    let fleet = backend.checkout(Scratch::copy_of(&format!("testdata/index/stored-{version}")));
    fleet.run("mv dot-kweave .kweave").success();
    fleet
}

fn version_1(backend: &Backend) -> Checkout<'_> {
    let fleet = stored(backend, "v1");
    if let Backend::Postgres(url) = backend {
        let dump = std::fs::read_to_string(project().join("testdata/index/postgres-v1.sql")).unwrap();
        // On a server, a checkout is also known by its path.
        let path = fleet.path("").canonicalize().unwrap();
        let suffix = yaml::Digest::of_text(path.to_str().unwrap()).short(12);
        fleet
            .pipe(&format!("psql -Xq -v ON_ERROR_STOP=1 '{url}'"), dump.replace("PATH-DIGEST", &suffix))
            .success();
    }
    fleet
}

fn version_of(fleet: &Checkout) -> String {
    fleet.client("SELECT version FROM kweave_schema").success()
}

fn synced_overlay() -> Value {
    json!({"sites/lab": {"Site.owner": "ann", "Site.rack": "5"}, "sites/usa/chicago": {"Site.tier": "core"}})
}

fn version_1_keeps_its_rows_in_every_state(backend: &Backend) {
    let fleet = version_1(backend);
    let answers = fleet.client(QUERIES).success();
    assert_eq!(version_of(&fleet), "1\n");
    assert_eq!(fleet.ids("sites Site.rack=5"), "lab");
    assert_eq!(version_of(&fleet), "2\n");
    assert_eq!(fleet.client(QUERIES).success(), answers);
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), synced_overlay());

    // A deletion on either side and a conflict, none of them synced before the upgrade.
    let (removed, rest) = ("    Site.owner: ann\n", json!({"Site.rack": "5"}));
    for in_file in [true, false] {
        if let Backend::Postgres(_) = backend {
            fleet.client("DROP SCHEMA public CASCADE; CREATE SCHEMA public").success();
        }
        let fleet = version_1(backend);
        if in_file {
            fleet.edit(OVERLAY, removed, "");
        } else {
            fleet.client("DELETE FROM metadata WHERE key = 'Site.owner'").success();
        }
        fleet.edit(OVERLAY, "\"4\"", "\"6\"");
        fleet
            .kweave("index")
            .failure(&["Site.rack is \"6\" in metadata-overlay.yaml and \"5\" in the database"]);
        fleet.kweave("meta set site lab Site.rack=5").success();
        assert_eq!(fleet.overlay()["sites/lab"], rest);
        assert!(!fleet.out_of_band().contains("Site.owner"));
    }
}

fn commands_side_by_side_upgrade_once(backend: &Backend) {
    let fleet = version_1(backend);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(fleet.ids("sites Site.tier=core"), "usa/chicago"));
        }
    });
    assert_eq!(version_of(&fleet), "2\n");
}

fn a_failed_upgrade_leaves_version_1(backend: &Backend) {
    let fleet = version_1(backend);
    fleet.client("CREATE TABLE kweave_checkouts (mine TEXT)").success();
    fleet.kweave("index").failure(&["cannot upgrade the tables from version 1 to 2", "kweave_checkouts"]);
    assert_eq!(version_of(&fleet), "1\n");
    fleet.client("DROP TABLE kweave_checkouts").success();
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), synced_overlay());
}

/// It also has `Site.row` in the file alone, which a query has noted.
#[test]
fn version_2_opens() {
    let fleet = stored(&Backend::Sqlite, "v2");
    assert_eq!(fleet.ids("sites Site.rack=5,Site.row=b"), "lab");
    fleet.kweave("index").success();
    let mut expected = synced_overlay();
    expected["sites/lab"]["Site.row"] = "b".into();
    assert_eq!(fleet.overlay(), expected);
}
