//! Outputs that Git or a person has changed behind kweave's back.

use super::builder::*;
use super::merges::{OUTPUT, SETTINGS, TEMPLATE, committed, ship, ship_on_both};

const SHARED: &str = "clusters/a/00-shared/0-namespaces.yaml";
const NAMESPACE: &str =
    "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  labels:\n    tier: bronze\n";
const KPTFILE: &str = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: fleet\npipeline:\n  mutators:\n  \
                       - exec: kweave-prepare\n  - exec: kweave-metadata\n  - exec: kweave-schedule\n";

/// Both branches have shipped another value for `old`, and `main` is merging `other`. The template
/// is resolved to `both`, so that only generated files have conflicts.
fn in_conflict(settings: &str, has_kptfile: bool, old: &str) -> Option<Fleet> {
    let fleet = committed(settings)?;
    if has_kptfile {
        fleet.write("Kptfile", KPTFILE);
    }
    let template = format!("{SETTINGS}{NAMESPACE}");
    ship(fleet.template("app", &template));
    fleet.run("git branch -f other").success();
    ship_on_both(&fleet, &[(old, "theirs")], &[(old, "ours")]);
    assert_eq!(fleet.run("git merge other").code, Some(1));
    fleet.template("app", &template.replace(old, "both"));
    Some(fleet)
}

/// With and without a Kptfile: a conflict in a deployment's own output, and one in `00-shared`.
fn each_conflict(settings: &str, check: impl Fn(&Fleet, &str)) {
    for has_kptfile in [false, true] {
        for (old, file) in [("info", OUTPUT), ("bronze", SHARED)] {
            let Some(fleet) = in_conflict(settings, has_kptfile, old) else { return };
            assert!(fleet.read(file).contains("<<<<<<<"));
            check(&fleet, file);
        }
    }
}

#[test]
fn markers_stay_while_the_rest_is_written_until_the_combined_data_are_approved() {
    each_conflict("autoApprove: false", |fleet, file| {
        let marked = fleet.read(file);
        fleet.site("c", "tier: edge");
        let ways_out = ["a/p-app, b/p-app", "kweave approve", "git checkout --ours"];
        fleet.run("kweave render").failure(&ways_out);
        fleet.unchanged_by("kweave render").failure(&ways_out);
        fleet.fails_checks();
        assert_eq!(fleet.read(file), marked);
        assert!(fleet.read("deployments/c/p-app/app.yaml").contains("both"));

        fleet.run("kweave approve a/p-app").success();
        let said = without_reminder(
            &fleet.run("kweave render").failure(&["output of 1 deployment", "b/p-app"]).stderr,
        );
        assert!(!said.contains("a/p-app"), "{said}");
        assert!(fleet.read(file).contains("both") && !fleet.read(file).contains("<<<<<<<"));
        ship_without_first_render(fleet);
        fleet.passes_checks();
    });
}

fn ship_without_first_render(fleet: &Fleet) {
    fleet.run("kweave approve '*'").success();
    fleet.renders_quietly();
}

#[test]
fn either_side_may_be_checked_out_before_or_after_a_render() {
    for (side, first) in [("ours", "true"), ("theirs", "true"), ("theirs", "kweave render")] {
        each_conflict("autoApprove: false", |fleet, file| {
            fleet.run(&format!("{first}; git checkout --{side} -- clusters")).success();
            fleet.renders_quietly();
            assert!(fleet.read(file).contains(side), "{side} after {first}");
            fleet.expect("a/p-app", "AwaitingApproval", "it is not approved");
            fleet.unchanged_by("kweave render --check").success();
            ship_without_first_render(fleet);
            assert!(fleet.read(file).contains("both"));
        });
    }
}

#[test]
fn where_approval_is_automatic_they_are_written_anew() {
    each_conflict("", |fleet, file| {
        fleet.renders_quietly();
        fleet.passes_checks();
        assert!(fleet.read(file).contains("both") && !fleet.read(file).contains("<<<<<<<"));
    });
}

#[test]
fn on_a_frozen_site_only_a_checkout_settles_them() {
    for settings in ["", "autoApprove: false"] {
        each_conflict(settings, |fleet, file| {
            let marked = fleet.read(file);
            fleet.write("frozen/a.yaml", resource(KWEAVE, "Freeze", "freeze", "", ""));
            fleet
                .run("kweave render; kweave approve '*'; kweave render")
                .failure(&["a/p-app", "frozen site"]);
            assert_eq!(fleet.read(file), marked);
            fleet.run("git checkout --theirs -- clusters/a").success();
            fleet.render();
            assert!(fleet.read(file).contains("theirs"));
        });
    }
}

#[test]
fn an_output_that_was_put_back_is_not_shipped_over_on_a_used_approval() {
    for put_back in [
        "git checkout HEAD~ -- clusters/a",
        "git checkout HEAD~ -- clusters schedule.yaml",
        "rm -r clusters/a/p-app",
    ] {
        let Some(fleet) = committed("autoApprove: false") else { return };
        ship(fleet.edit(TEMPLATE, "info", "warn"));
        fleet.run(put_back).success();
        let output = fleet.resources("clusters/a");
        fleet.render();
        fleet.site("a", "tier: edge, owner: new").render();
        assert_eq!(fleet.resources("clusters/a"), output, "{put_back}");
        fleet.expect("a/p-app", "AwaitingApproval", "");
        fleet.unchanged_by("kweave status --check").failure(&[]);
        assert!(fleet.run("kweave review").success().contains("a/p-app"), "{put_back}");
        ship(&fleet);
        assert_eq!(fleet.applied("a")["log"], "warn", "{put_back}");
    }
}

#[test]
fn nor_is_one_whose_commit_was_reverted() {
    let Some(fleet) = committed("autoApprove: false") else { return };
    fleet.edit(TEMPLATE, "info", "warn").run("kweave render && git commit -qam propose").success();
    ship(&fleet);
    fleet.run("git revert HEAD").success();
    fleet.render();
    assert_eq!(fleet.applied("a")["log"], "info");
    fleet.expect("a/p-app", "AwaitingApproval", "");
}
