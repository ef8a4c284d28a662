//! Rows that people write with `sqlite3` or `psql`.

use serde_json::json;

use super::{Backend, Checkout, OVERLAY};

on_both_backends! {
    an_inserted_row_moves_a_site_into_a_placement,
    whatever_is_written_becomes_out_of_band,
    gathered_rows_come_back,
    rows_that_cannot_be_used_are_named,
}

fn indexed(backend: &Backend) -> Checkout<'_> {
    let fleet = backend.fleet();
    fleet.settle();
    fleet
}

fn insert(id: &str, key: &str, value: &str) -> String {
    format!("INSERT INTO metadata (type, id, key, value) VALUES ('site', '{id}', '{key}', '{value}');")
}

fn an_inserted_row_moves_a_site_into_a_placement(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("render").success();
    assert_eq!(fleet.kweave("index").success(), "Indexed 2 templates, 3 sites, 1 topology, 4 deployments.\n");
    fleet.client(&insert("lab", "Site.tier", "edge")).success();
    assert_eq!(fleet.ids("sites Site.tier=edge"), "lab usa/chicago usa/denver");
    assert!(!fleet.path(OVERLAY).exists() && !fleet.path("clusters/lab/edge-upf").exists());

    assert!(fleet.kweave("index").success().contains("Wrote 1 change"));
    fleet.kweave("render").success();
    assert_eq!(fleet.ids("deployments --site Site.region=lab"), "lab/edge-upf lab/edge-web");
    assert!(fleet.path("clusters/lab/edge-upf").is_dir());

    fleet.client("DELETE FROM metadata WHERE origin = 'overlay'").success();
    fleet.kweave("index").success();
    fleet.kweave("render").success();
    assert!(!fleet.path("clusters/lab/edge-upf").exists());
}

fn whatever_is_written_becomes_out_of_band(backend: &Backend) {
    let fleet = indexed(backend);
    fleet.kweave("meta set site lab Owner=ann Site.tier=first Rack=1").success();
    let others = "UPDATE metadata SET value = 'core' WHERE key = 'Site.tier' AND id IN ('lab', 'usa/denver');
        UPDATE metadata SET value = '2' WHERE key = 'Rack';
        INSERT INTO metadata VALUES ('site', 'usa/denver', 'A', 'a', 'manual', 'edge');
        INSERT INTO metadata VALUES ('site', 'usa/denver', 'Site.region', 'west', 'package', 'edge');";
    let inserts =
        [insert("lab", "Owner", "bob"), insert("lab", "Owner", "eve"), insert("usa:chicago", "B", "b")];
    fleet.client(&(inserts.concat() + others)).success();
    assert_eq!(fleet.client("SELECT value FROM effective_metadata WHERE key = 'Owner'").success(), "eve\n");
    assert_eq!(fleet.ids("sites Site.tier=core"), "lab usa/denver");

    fleet.kweave("index").success();
    assert_eq!(
        fleet.overlay(),
        json!({
            "sites/lab": {"Owner": "eve", "Site.tier": "core", "Rack": "2"},
            "sites/usa/chicago": {"B": "b"},
            "sites/usa/denver": {"A": "a", "Site.region": "west", "Site.tier": "core"},
        })
    );
    fleet.kweave("meta unset site usa/denver Site.tier Site.region").success();
    assert_eq!(fleet.ids("sites Site.tier=edge,Site.region=denver"), "usa/denver");
}

fn gathered_rows_come_back(backend: &Backend) {
    let fleet = indexed(backend);
    for table in ["metadata", "packages"] {
        fleet.client(&format!("DELETE FROM {table} WHERE id = 'lab'")).success();
        assert_eq!(fleet.ids("sites Site.tier=test"), "lab");
    }
}

fn rows_that_cannot_be_used_are_named(backend: &Backend) {
    let fleet = indexed(backend);
    for (sql, words) in [
        (
            "INSERT INTO metadata (type, id, key, value) VALUES ('sites', 'lab', 'a', 'b')",
            "type_is_template_site",
        ),
        (&insert("lab/", "a", "b"), "id_is_names_joined_by_slashes"),
        ("UPDATE packages SET approved = true", "packages mirrors the files"),
    ] {
        assert_ne!(fleet.client(sql).mentioning(&[words]).code, Some(0));
    }
    fleet.client(&insert("lob", "Owner", "ann")).success();
    fleet.kweave("index").mentioning(&["site lob", "did you mean the site \"lab\""]).success();
    // The row waits for its package.
    fleet.run("cp -r sites/lab sites/lob").success();
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), json!({"sites/lob": {"Owner": "ann"}}));
}

#[test]
fn fleets_share_a_server() {
    let Some(backend) = Backend::postgres() else { return };
    let (first, second) = (indexed(&backend), backend.fleet());
    second.edit("fleet.yaml", "name: edge", "name: core").run("mv sites/lab sites/bench").success();
    second.kweave("meta set site usa/denver Owner=ann").success();
    first.client(&insert("bench", "Owner", "bob")).success();
    first.client(&insert("usa/chicago", "Owner", "eve")).failure(&["several fleets have this package"]);

    first.kweave("index").success();
    second.kweave("index").success();
    assert_eq!(first.ids("sites '!Owner'"), "lab usa/chicago usa/denver");
    assert_eq!(
        second.overlay(),
        json!({"sites/bench": {"Owner": "bob"}, "sites/usa/denver": {"Owner": "ann"}})
    );
}
