//! `--fetch` and `--charts`, with charts in a real registry.

use serde_json::json;

use super::*;
use crate::registry::real::{Registry, TOOLS};
use crate::support::{data, has_tools};

const FETCH: &str = "XDG_CACHE_HOME=$PWD/../cache kweave images";

/// The chart `web`, in a registry and in the scratch directory. The repository is the directory `own`.
fn published(values: &str, images: &[&str]) -> Option<(Registry, Scratch)> {
    if !has_tools(TOOLS) || !has_tools(&["helm", "kustomize"]) {
        return None;
    }
    let (registry, scratch) = (Registry::start(""), Scratch::new());
    chart(&scratch, "web", values, images);
    scratch
        .run(&format!(
            "helm package web && helm push --plain-http web-1.0.0.tgz oci://{}/charts",
            registry.host
        ))
        .success();
    Some((registry, scratch))
}

fn release(host: &str, version: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: web}}\n\
         spec: {{url: 'oci://{host}/charts/web', ref: {{tag: {version}}}}}\n---\n\
         apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web}}\n\
         spec:\n  chartRef: {{kind: OCIRepository, name: web}}\n"
    )
}

#[test]
fn each_default_moves_by_a_value_or_else_by_a_post_renderer() {
    let values = "web: {registry: docker.io, repository: nginx, tag: '1'}\nunused: {registry: docker.io, repository: shop/old}\n";
    let images = [
        "{{ .Values.web.registry }}/{{ .Values.web.repository }}:{{ .Values.web.tag }}",
        "quay.io/shop/fixed:2",
    ];
    let Some((registry, scratch)) = published(values, &images) else { return };
    scratch.write("own/web.yaml", release(&registry.host, "1.0.0"));
    let mirror = format!("cd own && {FETCH} mirror --to m.io --fetch --prove --strict");
    settles(&scratch, &mirror);
    let spec = data(&scratch.read("own/web.yaml"))[1]["spec"].take();
    assert_eq!(spec["values"], json!({"web": {"registry": "m.io/docker.io/library"}}));
    assert_eq!(spec["postRenderers"][0]["kustomize"]["images"][0]["newName"], "m.io/quay.io/shop/fixed");

    // The cache has that version now.
    drop(registry);
    let plan = scratch.run(&format!("cd own && {FETCH} mirror --to m.io --plan --fetch")).success();
    assert_eq!(
        plan,
        "docker.io/library/nginx:1 m.io/docker.io/library/nginx:1\nquay.io/shop/fixed:2 m.io/quay.io/shop/fixed:2\n"
    );
}

#[test]
fn an_application_gets_values_and_is_told_what_no_value_gives() {
    let values = "image: {registry: ghcr.io, repository: shop/web, tag: '1'}\n";
    let images = [&format!("{{{{ .Values.image.registry }}}}/{PLAIN_IMAGE}"), "busybox:1"];
    let Some((registry, scratch)) = published(values, &images) else { return };
    let source = format!("repoURL: {}/charts\n    chart: web\n    targetRevision: 1.x", registry.host);
    let helm = "helm:\n      valuesObject:\n        image: {repository: shop/own, tag: '2'}";
    let application = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: web}}\nspec:\n  source:\n    {source}\n    {helm}\n"
    );
    scratch.write("own/web.yaml", application);
    let said = settles(&scratch, &format!("cd own && {FETCH} mirror --to m.io --fetch"));
    assert!(said.contains("busybox:1 would still be built"), "{said}");
    let listed = scratch.run(&format!("cd own && {FETCH} list --fetch -o name")).success();
    assert_eq!(listed, "busybox:1\nm.io/ghcr.io/shop/own:2\n");
}

#[test]
fn a_dependency_and_an_inflated_chart_are_fetched_outside_the_repository() {
    let Some((registry, scratch)) =
        published("image: {repository: ghcr.io/shop/web, tag: '1'}\n", &[PLAIN_IMAGE])
    else {
        return;
    };
    let address = format!("oci://{}/charts", registry.host);
    let dependency =
        format!("dependencies: [{{name: web, alias: front, version: 1.0.0, repository: '{address}'}}]");
    scratch
        .write("own/shop/Chart.yaml", format!("apiVersion: v2\nname: shop\nversion: 1.0.0\n{dependency}\n"))
        .write("own/shop/values.yaml", "# Nothing yet.\n")
        .write(
            "own/app/kustomization.yaml",
            format!("helmCharts:\n- {{name: web, version: 1.0.0, repo: '{address}'}}\n"),
        );
    settles(&scratch, &format!("cd own && {FETCH} mirror --to m.io --fetch --prove --strict"));
    assert_eq!(
        scratch.read("own/shop/values.yaml"),
        "# Nothing yet.\nfront:\n  image:\n    repository: m.io/ghcr.io/shop/web\n"
    );
    assert!(scratch.read("own/app/kustomization.yaml").contains("m.io/ghcr.io/shop/web"));
    assert_eq!(scratch.files().keys().filter(|file| file.starts_with("own/")).count(), 3);
}

#[test]
fn a_download_that_fails_changes_nothing() {
    let Some((registry, scratch)) = published("", &["busybox:1"]) else { return };
    scratch
        .write("own/web.yaml", release(&registry.host, "2.0.0"))
        .write("own/pod.yaml", pod("a", "shop/web:1"));
    refused(
        &scratch,
        &format!("cd own && {FETCH} mirror --to m.io --fetch"),
        &["web.yaml:6", "cannot download the chart"],
    );
}

#[test]
fn charts_are_copied_and_moved_on_request() {
    let Some((registry, scratch)) = published("", &["busybox:1"]) else { return };
    let (mirror, below) = (Registry::start(""), registry.host.replace(':', "-"));
    scratch.write("own/web.yaml", release(&registry.host, "1.0.0"));
    scratch.run(&format!("kweave images copy --charts --to {} own", mirror.host)).success();
    settles(&scratch, &format!("kweave images mirror --charts --to {} own", mirror.host));
    assert_eq!(scratch.read("own/web.yaml"), release(&format!("{}/{below}", mirror.host), "1.0.0"));
    drop(registry);
    assert_eq!(scratch.run(&format!("cd own && {FETCH} list --fetch -o name")).success(), "busybox:1\n");
}

#[test]
fn a_remote_base_is_downloaded_once_and_a_commit_is_kept() {
    if !has_tools(&["git", "kustomize"]) {
        return;
    }
    let scratch = Scratch::new();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: 'shop/web:1'}]}\n";
    scratch
        .write("shop/web/base/pod.yaml", pod)
        .write("shop/web/base/kustomization.yaml", "resources: [pod.yaml]\n");
    let commit =
        "git -C shop/web add . && git -C shop/web -c user.name=a -c user.email=a@example.com commit -qm web";
    let first = scratch
        .run(&format!("git init -qb main shop/web && {commit} && git -C shop/web rev-parse HEAD"))
        .success();
    let overlay =
        |name: &str| format!("resources: ['https://git.invalid/shop/web//base?ref={}']\n", name.trim());
    for (directory, name) in [("a", "main"), ("b", "main"), ("c", &first)] {
        scratch.write(&format!("own/{directory}/kustomization.yaml"), overlay(name));
    }
    let git = "GIT_TRACE=$PWD/../trace GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$PWD/../.insteadOf \
               GIT_CONFIG_VALUE_0=https://git.invalid/";
    let list = |paths: &str| {
        scratch.run(&format!("cd own && {git} {FETCH} list --fetch -o name --strict {paths}")).success()
    };
    assert_eq!(list("a b"), "shop/web:1\n");
    assert_eq!(scratch.read("trace").matches("https://git.invalid/shop/web").count(), 1);

    scratch.edit("shop/web/base/pod.yaml", "web:1", "web:2").run(commit).success();
    assert_eq!(list("a"), "shop/web:2\n");
    scratch.run("rm -r shop").success();
    assert_eq!(list("c"), "shop/web:1\n");
    assert_eq!(scratch.read("own/c/kustomization.yaml"), overlay(&first));
}
