//! Where the index is kept, and which versions of it open.

use serde_json::json;

use super::{Backend, OVERLAY};
use crate::support::{Scratch, has_tools};

on_both_backends! {
    a_newer_schema_is_refused_by_name,
    unchanged_files_are_not_indexed_again,
}

fn a_newer_schema_is_refused_by_name(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.settle();
    fleet.client("UPDATE kweave_schema SET version = 7").success();
    for command in ["index", "query sites", "meta set site lab a=b"] {
        fleet.kweave(command).failure(&["schema version 7", "newer than version 2", "upgrade kweave"]);
    }
    assert!(!fleet.path(OVERLAY).exists());
}

fn unchanged_files_are_not_indexed_again(backend: &Backend) {
    let fleet = backend.fleet();
    // Only loading the fleet finds this.
    fleet.write("sites/stray.yaml", fleet.read("sites/lab/site.yaml"));
    fleet.kweave("query sites").mentioning(&["it is in no package"]).success();
    fleet.settle();
    assert_eq!(fleet.kweave("query sites").stderr, "");
}

#[test]
fn a_renamed_fleet_keeps_its_rows() {
    if !has_tools(&["sqlite3"]) {
        return;
    }
    let fleet = Backend::Sqlite.fleet();
    fleet.kweave("meta set site lab Owner=ann").success();
    fleet.client("UPDATE metadata SET value = 'bob' WHERE key = 'Owner'").success();
    fleet.edit("fleet.yaml", "name: edge", "name: core");
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "bob"}}));
    assert_eq!(fleet.ids("--sql 'SELECT DISTINCT fleet FROM packages'"), "core");
}

#[test]
fn no_link_leads_the_index_out_of_the_directory() {
    for link in
        [".kweave", ".kweave/index.db", ".kweave/index.db-journal", ".kweave/.gitignore", ".kweave/checkout"]
    {
        let (fleet, outside) = (Backend::Sqlite.fleet(), Scratch::new());
        let target = outside.path(if link == ".kweave" { "" } else { "file" });
        fleet.run(&format!("mkdir -p $(dirname {link}) && ln -s '{}' {link}", target.display())).success();
        for command in ["index", "query sites"] {
            fleet.kweave(command).failure(&[&format!("{link} is a link")]);
        }
        assert!(outside.files().is_empty());
    }
}

#[test]
fn a_file_is_named_by_its_path_or_a_url() {
    if !has_tools(&["sqlite3"]) {
        return;
    }
    let fleet = Backend::Sqlite.fleet();
    for (db, file) in [("a.db", "a.db"), ("sqlite:b.db", "b.db"), ("sqlite://$PWD/c.db", "c.db")] {
        fleet.kweave(&format!("index --db {db}")).success();
        assert_eq!(fleet.run(&format!("sqlite3 {file} 'SELECT count(*) FROM packages'")).success(), "6\n");
    }
    fleet.kweave("index --db fleet.yaml").failure(&["the index fleet.yaml", "not a database"]);
}

#[test]
fn what_is_no_fleet_gets_no_index() {
    let scratch = Scratch::new();
    scratch.run("kweave query sites").failure(&["there is no Fleet resource"]);
    scratch.run("kweave init inner").success();
    scratch.run("kweave index").failure(&["add -C inner"]);
    assert!(!scratch.path(".kweave").exists());
    scratch.run("kweave index inner").success();
    assert_eq!(scratch.read("inner/.kweave/.gitignore"), "*\n");
}
