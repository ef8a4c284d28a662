//! `kweave validate --build`, with the real kustomize and Helm.

use super::command::{WEB, repository};
use crate::support::{Scratch, has_tools};

const BUILD: &str = "kweave validate --build";

fn with_tools() -> Option<Scratch> {
    has_tools(&["kustomize", "helm"]).then(repository)
}

#[test]
fn a_fault_that_only_a_build_shows_is_at_the_file_that_declares_the_build() {
    for (file, old, new, words) in [
        (
            "prod/patches/scale.yaml",
            "replicas",
            "replica",
            ["error: prod/kustomization.yaml:1: Deployment.apps web", "unknown field \"replica\""],
        ),
        (
            "chart/values.yaml",
            "info",
            "1",
            ["error: chart/Chart.yaml:1: ConfigMap chart", "data.level: expected a string"],
        ),
        (
            "prod/kustomization.yaml",
            "../base",
            "../base, gone.yaml",
            ["error: prod/kustomization.yaml:1: this is not built", "gone.yaml"],
        ),
    ] {
        let Some(scratch) = with_tools() else { return };
        scratch.edit(file, old, new).run("kweave validate").success();
        scratch.run(BUILD).failure(&words);
    }
}

#[test]
fn a_base_is_checked_as_its_overlay_builds_it_and_other_files_as_they_are() {
    let Some(scratch) = with_tools() else { return };
    scratch.edit("base/web.yaml", "replicas: 1", "replicas: some");
    let files = scratch.files();
    assert_eq!(
        scratch.run(&format!("{BUILD} --strict")).success(),
        "Checked 2 resources.\nBuilt 2 environments.\n"
    );
    assert!(scratch.files() == files);
    scratch.write("loose/web.yaml", WEB.replace("replicas: 1", "replicas: one"));
    scratch.run(BUILD).failure(&["error: loose/web.yaml:5: "]);
}

#[test]
fn a_policy_sees_what_an_overlay_builds() {
    let Some(scratch) = with_tools() else { return };
    scratch.write("policy/all.yaml", Scratch::copy_of("testdata/validate").read("policies.yaml"));
    scratch.edit("base/web.yaml", "{name: web}", "{name: web, labels: {team: shop}}");
    scratch.edit("prod/kustomization.yaml", "resources", "namespace: live\nresources");
    let (command, words) = (format!("{BUILD} prod --policy policy 2>&1 || true"), "shop allows 3 replicas");
    assert!(!scratch.run(&command).success().contains(words));
    let said = scratch.edit("prod/patches/scale.yaml", "replicas: 3", "replicas: 4").run(&command).success();
    assert!(
        said.lines().any(|line| line.starts_with("error: prod/kustomization.yaml:1") && line.contains(words)),
        "{said}"
    );
}

#[test]
fn what_cannot_be_built_without_more_from_outside_is_a_warning() {
    for (file, text, words) in [
        (
            "remote/kustomization.yaml",
            "resources: ['https://127.0.0.1:1/shop/config//base?ref=v1']\n",
            "is not here",
        ),
        ("chart/templates/more.yaml", "{{ required \"give a host\" .Values.host }}\n", "give a host"),
    ] {
        let Some(scratch) = with_tools() else { return };
        let words = ["this is not built", words];
        scratch.write(file, text).run(BUILD).mentioning(&words).success();
        scratch.run(&format!("{BUILD} --strict")).failure(&words);
    }
}

#[test]
fn the_parts_of_a_rancher_fleet_bundle_need_not_stand_alone() {
    let Some(scratch) = with_tools() else { return };
    let targets = "targetCustomizations:\n- {name: prod, clusterSelector: {matchLabels: {env: prod}}, kustomize: {dir: prod}}\n";
    scratch.write("fleet.yaml", format!("namespace: shop\n{targets}")).run("rm -r chart").success();
    scratch
        .run(BUILD)
        .mentioning(&["warning: fleet.yaml:1", "none of the targetCustomizations selects"])
        .success();

    scratch.edit("prod/kustomization.yaml", "resources: [../base]\n", "").run("rm -r base").success();
    scratch.edit("prod/patches/scale.yaml", "name: web", "name: of-the-chart");
    scratch.run(BUILD).failure(&["this is not built"]);
    scratch.write("fleet.yaml", format!("helm: {{chart: 'https://127.0.0.1:1/web.tgz'}}\n{targets}"));
    scratch.run(BUILD).mentioning(&["warning: prod/kustomization.yaml:1: this is not built"]).success();
}
