//! Out-of-band rows while Git moves the overlay file back and forth.

use serde_json::json;

use super::{Backend, Checkout, GIT, OVERLAY};

on_both_backends! {
    a_query_sees_the_files_changes_and_commits_none,
    an_old_branch_removes_and_reverts_nothing,
    a_key_that_was_once_removed_and_is_back_survives_the_time_between,
    what_someone_took_out_of_the_file_goes,
    a_repository_that_git_cannot_read_loses_no_row,
}

impl Checkout<'_> {
    fn git(&self, arguments: &str) {
        self.run(&format!("{GIT} {arguments}")).success();
    }

    /// Runs `kweave meta`, and commits.
    fn commit_meta(&self, arguments: &str) {
        self.kweave(&format!("meta {arguments}")).success();
        self.git("add -A");
        self.git("commit -qm change");
    }
}

/// `main` has `Owner=ann` for the lab.
fn repository(backend: &Backend) -> Checkout<'_> {
    let fleet = backend.fleet();
    fleet.git("init -q -b main");
    fleet.git("add -A");
    fleet.git("commit -qm start");
    fleet.git("branch before-the-file");
    fleet.commit_meta("set site lab Owner=ann");
    fleet
}

fn a_query_sees_the_files_changes_and_commits_none(backend: &Backend) {
    let fleet = backend.fleet();
    fleet.kweave("meta set site lab Changed=old Removed=old").success();
    fleet.client("INSERT INTO metadata (type, id, key, value) VALUES ('site', 'lab', 'Mine', 'x')").success();
    fleet.edit(OVERLAY, "old", "new").edit(OVERLAY, "Removed", "Added");
    let rows = fleet.out_of_band();
    // The later queries read no file.
    fleet.settle();
    assert_eq!(fleet.ids("sites 'Changed=new,Added,!Removed,Mine'"), "lab");
    let keys = "--sql \"SELECT key FROM metadata WHERE origin = 'overlay' ORDER BY key\"";
    assert_eq!(fleet.ids(keys), "Added Changed Mine");
    fleet.kweave("query --sql 'WITH t AS (SELECT 1) DELETE FROM metadata'").failure(&["the query failed"]);
    assert_eq!(fleet.out_of_band(), rows);

    fleet.client("UPDATE metadata SET value = 'other' WHERE key = 'Changed'").success();
    fleet.kweave("query sites").failure(&["Changed is \"new\""]);
    assert!(fleet.kweave("meta set site lab Changed=new").success().contains("Took 2 changes"));
    assert_eq!(
        fleet.client("SELECT key FROM metadata WHERE value = 'new' ORDER BY key").success(),
        "Added\nChanged\n"
    );
}

fn an_old_branch_removes_and_reverts_nothing(backend: &Backend) {
    let fleet = repository(backend);
    fleet.git("branch old");
    fleet.commit_meta("set site lab Owner=bob Rack=4");
    let rows = fleet.out_of_band();
    for branch in ["old", "before-the-file", "old"] {
        fleet.git(&format!("checkout -qf {branch}"));
        assert_eq!(fleet.ids("sites Owner=bob,Rack=4"), "lab");
        assert_eq!(fleet.run("git status --porcelain").success(), "");
        fleet
            .kweave("index")
            .mentioning(&["behind the database in 2 keys", "Owner of the site lab"])
            .success();
        assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "bob", "Rack": "4"}}));
        assert_eq!(fleet.out_of_band(), rows);
    }

    // Work on the old branch counts, and only for the key that it changes.
    fleet.git("checkout -qf old");
    fleet.edit(OVERLAY, "ann", "eve");
    fleet.git("commit -qam change");
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "eve", "Rack": "4"}}));
}

fn a_key_that_was_once_removed_and_is_back_survives_the_time_between(backend: &Backend) {
    let fleet = repository(backend);
    fleet.commit_meta("unset site lab Owner");
    fleet.git("branch between");
    fleet.commit_meta("set site lab Owner=ann");
    fleet.git("checkout -q between");
    fleet.kweave("index").success();
    assert_eq!(fleet.ids("sites Owner=ann"), "lab");
}

fn what_someone_took_out_of_the_file_goes(backend: &Backend) {
    let fleet = repository(backend);
    let keys = || {
        fleet.kweave("index").success();
        fleet.client("SELECT key FROM metadata WHERE origin = 'overlay' ORDER BY key").success()
    };
    fleet.commit_meta("set site lab Edited=x Merged=x");
    fleet.commit_meta("set site lab Reverted=x");
    fleet.git("revert --no-edit HEAD");
    assert_eq!(keys(), "Edited\nMerged\nOwner\n");

    fleet.git("checkout -qb cleanup");
    fleet.edit(OVERLAY, "    Merged: x\n", "");
    fleet.git("commit -qam change");
    fleet.git("checkout -q main");
    fleet.git("merge -q --no-ff --no-edit cleanup");
    assert_eq!(keys(), "Edited\nOwner\n");

    fleet.edit(OVERLAY, "    Edited: x\n", "");
    assert_eq!(keys(), "Owner\n");
}

fn a_repository_that_git_cannot_read_loses_no_row(backend: &Backend) {
    let fleet = repository(backend);
    fleet.git("checkout -q before-the-file");
    fleet.write(".git/config", "[broken");
    fleet.kweave("index").success();
    assert_eq!(fleet.overlay(), json!({"sites/lab": {"Owner": "ann"}}));
}

#[test]
fn a_fleet_may_lie_below_its_repositorys_root() {
    if !crate::support::has_tools(&["git"]) {
        return;
    }
    let fleet = Backend::Sqlite.fleet();
    fleet.run("mkdir .inner && mv * .inner && mv .inner inner && git init -q -b main").success();
    fleet.commit_meta("-C inner set site lab Owner=ann Rack=x");
    fleet.commit_meta("-C inner set site lab Newer=x");
    fleet.git("checkout -q HEAD~");
    fleet.edit("inner/metadata-overlay.yaml", "    Rack: x\n", "");
    fleet.kweave("index inner").success();
    assert_eq!(fleet.ids("-C inner sites 'Owner,Newer,!Rack'"), "lab");
}
