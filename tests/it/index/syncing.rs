//! `kweave meta`, and the sync between the table and `metadata-overlay.yaml`.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{Backend, Checkout, GIT, OVERLAY};
use crate::support::Scratch;

on_both_backends! {
    meta_changes_only_the_bytes_that_must_change,
    meta_names_what_is_wrong,
    a_teammates_change_arrives_through_git,
    a_conflict_is_an_error_until_it_is_resolved,
    a_wiped_database_deletes_nothing,
    stale_checkouts_and_copies_delete_nothing,
    a_file_that_cannot_be_written_leaves_the_table_alone,
    commands_side_by_side_lose_nothing,
}

const BY_HAND: &str = "\
# Kept by the operations team.
apiVersion: fn.kweave.dev/v1alpha1
kind: MetadataOverlay
metadata: {name: overlay}
packages:
    sites/usa:denver:
        Rack: 1.10   # as on the door
        Owner: 'ann' # on call
    sites/lab: {Owner: bob}
    .: {Note: no package of a fleet}
";

fn commit(checkout: &Checkout) {
    checkout.run(&format!("git init -q && git add -A && {GIT} commit -qm change")).success();
}

fn clone_of<'b>(origin: &Checkout<'b>) -> Checkout<'b> {
    let clone = origin.backend.checkout(Scratch::new());
    clone.run(&format!("git clone -q '{}' .", origin.path("").display())).success();
    clone
}

fn meta_changes_only_the_bytes_that_must_change(backend: &Backend) {
    let fleet = backend.fleet();
    let inode = || fleet.path(OVERLAY).metadata().unwrap().ino();
    fleet.write(OVERLAY, BY_HAND);
    let before = inode();
    assert!(fleet.kweave("index").success().contains("Took 3 changes"));
    assert_eq!(fleet.kweave("meta set site lab Owner=bob").success(), "The site lab is unchanged.\n");
    assert_eq!(inode(), before);

    fleet.kweave("meta set sites usa:denver Owner=eve Row=b").success();
    fleet.kweave("meta unset site lab Owner").success();
    let expected =
        BY_HAND.replace("'ann' # on call\n    sites/lab: {Owner: bob}", "'eve' # on call\n        Row: b");
    assert_eq!(fleet.read(OVERLAY), expected);

    // A key changes in the file that holds it.
    fleet.run(&format!("mkdir config && mv {OVERLAY} config/overlay.yaml")).success();
    fleet.kweave("meta set site usa/denver Row=c New=d").success();
    assert_eq!(fleet.read("config/overlay.yaml"), expected.replace("Row: b", "Row: c"));
    assert_eq!(fleet.overlay(), json!({"sites/usa/denver": {"New": "d"}}));
    fleet.kweave("meta unset site usa/denver New").success();
    fleet.kweave("meta set site lab New=e").success();
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"New": "e"}}));
}

fn meta_names_what_is_wrong(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("meta set site usa/chicgo a=b").failure(&["did you mean the site \"usa/chicago\""]);
    fleet.kweave("meta set site upf:v1 a=b").failure(&["did you mean the template \"upf/v1\""]);
    fleet.kweave("meta set site ../lab a=b").failure(&["there is no site"]);
    fleet.kweave("meta set site lab a").failure(&["is not KEY=VALUE"]);
    fleet
        .kweave("meta unset site lab Site.tier")
        .mentioning(&["comes from the files in sites/lab/"])
        .success();
    assert!(!fleet.path(OVERLAY).exists());

    fleet.kweave("meta set site lab a=b").success();
    fleet.run("rm -r sites/lab").success();
    fleet.kweave("meta unset site lab a").success();
    assert!(!fleet.read(OVERLAY).contains("lab"));
}

fn a_teammates_change_arrives_through_git(backend: &Backend) {
    let mine = backend.fleet();
    mine.kweave("meta set site lab Changed=1 Removed=1").success();
    commit(&mine);
    assert_eq!(mine.run("git ls-files .kweave").success(), "");
    let theirs = clone_of(&mine);
    theirs.edit(OVERLAY, "Changed: \"1\"", "Changed: \"2\"").edit(OVERLAY, "Removed", "Added");
    commit(&theirs);

    mine.client("INSERT INTO metadata (type, id, key, value) VALUES ('site', 'lab', 'Mine', '1')").success();
    mine.run(&format!("{GIT} pull -q --ff-only '{}'", theirs.path("").display())).success();
    assert_eq!(mine.ids("sites 'Changed=2,Added,!Removed,Mine'"), "lab");
    assert_eq!(mine.run("git status --porcelain").success(), "");
    mine.kweave("index").success();
    assert_eq!(mine.overlay(), json!({"sites/lab": {"Changed": "2", "Added": "1", "Mine": "1"}}));
}

fn a_conflict_is_an_error_until_it_is_resolved(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("meta set site lab Owner=ann Rack=ann").success();
    fleet.edit(OVERLAY, "ann", "bob");
    let sql =
        "UPDATE metadata SET value = 'eve' WHERE key = 'Owner'; DELETE FROM metadata WHERE key = 'Rack'";
    fleet.client(sql).success();
    let file = fleet.read(OVERLAY);
    for command in ["index", "query sites"] {
        fleet.kweave(command).failure(&[
            "site lab: Owner is \"bob\" in metadata-overlay.yaml and \"eve\" in the database",
            "Rack is \"bob\" in metadata-overlay.yaml and removed in the database",
            "kweave meta set site lab Owner=VALUE",
        ]);
    }
    assert_eq!(fleet.read(OVERLAY), file);
    assert_eq!(fleet.client("SELECT value FROM metadata WHERE origin = 'overlay'").success(), "eve\n");

    fleet.kweave("meta set site lab Owner=eve").mentioning(&["Rack is"]).success();
    fleet.kweave("query sites").failure(&["Rack is"]);
    fleet.kweave("meta unset site lab Rack").success();
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "eve"}}));
}

fn a_wiped_database_deletes_nothing(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("meta set site lab Owner=ann").success();
    let check = || {
        fleet.kweave("index").success();
        assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "ann"}}));
        assert_eq!(fleet.ids("sites Owner=ann"), "lab");
    };
    let wipes: &[&str] = match backend {
        Backend::Sqlite => &["DELETE FROM metadata"],
        Backend::Postgres(_) => {
            &["DELETE FROM metadata", "TRUNCATE metadata", "DROP SCHEMA public CASCADE; CREATE SCHEMA public"]
        }
    };
    for sql in wipes {
        fleet.client(sql).success();
        check();
    }
    for path in [".kweave/index.db", ".kweave/checkout", ".kweave"] {
        fleet.run(&format!("rm -rf {path}")).success();
        check();
    }
}

fn stale_checkouts_and_copies_delete_nothing(backend: &Backend) {
    let (shared, mine) = (Scratch::new(), backend.fleet());
    let db = match backend {
        Backend::Sqlite => format!("--db sqlite:{}", shared.path("team.db").display()),
        Backend::Postgres(_) => String::new(),
    };
    commit(&mine);
    let (stale, fresh, copy) = (clone_of(&mine), clone_of(&mine), backend.checkout(Scratch::new()));
    stale.run("rm -r sites/usa/denver").success();
    mine.kweave(&format!("index {db}")).success();
    stale.kweave(&format!("index {db}")).success();
    copy.run(&format!("cp -r '{}/.' .", mine.path("").display())).success();
    mine.kweave(&format!("meta set site lab Owner=ann {db}")).success();

    for other in [&stale, &fresh, &copy, &mine] {
        assert_eq!(other.ids(&format!("sites Owner=ann {db}")), "lab");
        other.kweave(&format!("index {db}")).success();
        assert_eq!(other.overlay(), json!({"sites/lab": {"Owner": "ann"}}));
    }
    // Each sees its own packages, whoever wrote the rows last.
    for _ in 0..2 {
        assert_eq!(mine.ids(&format!("sites {db}")), "lab usa/chicago usa/denver");
        assert_eq!(stale.ids(&format!("sites {db}")), "lab usa/chicago");
    }
}

fn a_file_that_cannot_be_written_leaves_the_table_alone(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.write(".krmignore", OVERLAY);
    fleet.kweave("meta set site lab Owner=ann").failure(&[".krmignore hides"]);
    assert_eq!(fleet.ids("sites Owner"), "");
}

fn commands_side_by_side_lose_nothing(backend: &Backend) {
    let fleet = backend.fleet();
    std::thread::scope(|scope| {
        for key in ["a", "b", "c"] {
            let fleet = &fleet;
            scope.spawn(move || assert_eq!(fleet.ids("sites Site.tier=test"), "lab"));
            scope.spawn(move || fleet.kweave(&format!("meta set site lab {key}=x")).success());
        }
    });
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"Site.a": "x", "Site.b": "x", "Site.c": "x"}}));
}
