//! Nothing is pruned, thawed or unapproved because a file was not read.

use super::builder::*;
use crate::support::has_tools;

/// One file of each part of the fleet that [`shipped`] gives.
const FILES: [&str; 9] = [
    "sites/a/site.yaml",
    "templates/app/extra.yaml",
    "topologies/main/topology.yaml",
    "overrides/a/p-app/log.yaml",
    "frozen/b.yaml",
    "deployments/a/p-app/app.yaml",
    "deployments/a/mine/own.yaml",
    "clusters/a/p-app/app.yaml",
    "schedule.yaml",
];

fn shipped() -> Fleet {
    let fleet = Fleet::simple("");
    fleet.write("templates/app/extra.yaml", config_map("extra", "", ""));
    fleet.write("overrides/a/p-app/log.yaml", config_map("settings", OVERRIDE, "log: debug"));
    fleet.write("deployments/a/mine/own.yaml", config_map("own", "", ""));
    fleet.run("kweave render && kweave site freeze b && kweave render").success();
    fleet
}

/// Each file, and each directory above one.
fn paths() -> impl Iterator<Item = &'static str> {
    let above = |file: &'static str| file.match_indices('/').map(move |(end, _)| &file[..end]).chain([file]);
    FILES.into_iter().flat_map(above).collect::<std::collections::BTreeSet<_>>().into_iter()
}

#[test]
fn an_exclusion_or_an_ignore_rule_is_an_error() {
    let fleet = shipped();
    for path in paths() {
        fleet.unchanged_by(&format!("kweave render --exclude /{path}")).failure(&[path, "--exclude"]);
        fleet.write(".gitignore", format!("/{path}\n"));
        fleet.unchanged_by("kweave render --gitignore").failure(&[path, "--gitignore"]);
        fleet.write(".krmignore", format!("/{path}\n"));
        fleet.refuses(&[path, ".krmignore"]);
        fleet.write(".krmignore", "");
    }
}

#[test]
fn an_emptied_freeze_thaws_nothing() {
    let fleet = shipped();
    fleet.write("frozen/b.yaml", "\n");
    fleet.refuses(&["frozen/b.yaml", "empty"]);
}

#[test]
fn a_document_that_is_no_resource_by_a_slip_is_an_error() {
    let fleet = shipped();
    for file in FILES {
        let text = fleet.read(file);
        for (old, new, lacking) in [
            ("\nkind:", "\nKind:", "kind"),
            ("apiVersion:", "apiversion:", "apiVersion"),
            ("apiVersion:", "#", "apiVersion"),
        ] {
            fleet.write(file, text.replacen(old, new, 1));
            for command in ["render", "eval place", "eval schedule", "review"] {
                fleet.unchanged_by(&format!("kweave {command}")).failure(&[file, &format!("no `{lacking}`")]);
            }
        }
        fleet.write(file, text);
    }
}

#[test]
fn kpt_removes_nothing_for_such_a_slip_either() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let fleet = shipped();
    for file in FILES {
        let text = fleet.read(file);
        for (old, new) in [("\nkind:", "\nKind:"), ("apiVersion:", "#")] {
            fleet.write(file, text.replacen(old, new, 1));
            fleet.unchanged_by("kpt fn eval --exec kweave-prepare").failure(&[]);
        }
        fleet.write(file, text);
    }
}

#[test]
fn a_link_or_another_extension_is_an_error() {
    for (change, cause) in [
        ("mv sites/a/site.yaml sites/a/site.YAML", "lower case"),
        ("mv frozen/b.yaml frozen/b.Yaml", "lower case"),
        ("mv sites/a elsewhere && ln -s ../elsewhere sites/a", "is a link"),
        ("mv overrides elsewhere && ln -s elsewhere overrides", "is a link"),
    ] {
        let fleet = shipped();
        fleet.run(change).success();
        fleet.refuses(&[cause]);
    }
}

#[test]
fn a_sparse_checkout_is_an_error_unless_it_has_the_whole_fleet() {
    if !has_tools(&["git"]) {
        return;
    }
    let fleet = shipped();
    fleet.write("docs/pod.yaml", pod("sample", "nginx"));
    fleet.start_git();
    fleet.run("git add -A && git commit -qm start").success();
    for path in paths() {
        fleet.run(&format!("git sparse-checkout set --no-cone '/*' '!/{path}'")).success();
        fleet.refuses(&[path, "sparse checkout"]);
    }
    fleet.run("git sparse-checkout set --no-cone '/*' '!/docs'").success();
    fleet.passes_checks();
}

#[test]
fn under_kpt_a_sparse_checkout_and_an_ignore_rule_are_errors_too() {
    if !has_tools(&["git", "kpt"]) {
        return;
    }
    let (fleet, render) =
        (shipped(), "kpt fn render --allow-exec --truncate-output=false 2>&1 | grep 'count as removed' >&2");
    let pipeline =
        "pipeline: {mutators: [{exec: kweave-prepare}, {exec: kweave-metadata}, {exec: kweave-schedule}]}";
    fleet.write("Kptfile", resource("kpt.dev/v1", "Kptfile", "fleet", "", pipeline));
    fleet.run("kpt fn render --allow-exec").success();
    fleet.start_git();
    fleet.run("git add -A && git commit -qm start").success();
    for path in ["sites/a/site.yaml", "frozen/b.yaml"] {
        fleet.run(&format!("git sparse-checkout set --no-cone '/*' '!/{path}'")).success();
        fleet.run(render).mentioning(&["sparse checkout"]).success();
        fleet.run("git sparse-checkout disable").success();
        fleet.write(".krmignore", format!("/{path}\n"));
        fleet.run(render).mentioning(&[".krmignore"]).success();
        fleet.run("rm .krmignore && git diff --exit-code clusters deployments").success();
    }
}

#[test]
fn a_draft_a_chart_and_a_values_file_may_be_passed_over() {
    let fleet = shipped();
    fleet.site("draft", "tier: edge").template("draft", "apiVersion: v1\nkind: {{ not yet }}\n");
    fleet.write("topologies/draft/topology.yaml", on_edge("draft", ""));
    fleet.write("templates/app/chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    fleet.write("templates/app/chart/templates/pod.yaml", pod("db", "{{ .Values.image }}"));
    fleet.write("templates/app/values.yaml", "kind: small\n").write("sites/a/README.md", "kind: apiVersion");
    fleet.write(".krmignore", "draft/\nchart/\n");
    fleet.passes_checks();
}

#[test]
fn a_file_that_would_swallow_a_regions_sites_is_an_error() {
    for is_rendered in [true, false] {
        let fleet = Fleet::simple("");
        fleet.site("eu/paris", "tier: edge").site("eu/rome", "tier: edge");
        if is_rendered {
            fleet.render();
        }
        for text in [metadata("Region", "name: eu"), config_map("region", "", "")] {
            fleet.write("sites/eu/region.yaml", text);
            fleet.refuses(&["sites/eu/region.yaml", "eu/paris"]);
        }
    }
}

#[test]
fn a_site_may_have_subdirectories() {
    let fleet = Fleet::simple("");
    fleet.write("sites/a/hardware/gpu.yaml", metadata("Hardware", "gpu: a100"));
    fleet.renders_quietly();
    assert_eq!(fleet.deployments(), ["a/p-app", "b/p-app"]);
}
