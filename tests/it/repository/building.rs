//! `--build` and `--prove`, with the real kustomize and Helm.

use super::*;
use crate::support::has_tools;

const TOOLS: &[&str] = &["kustomize", "helm"];
const VALUES: &str = "image: {repository: shop/web, tag: '1'}\n";

fn config_map(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  {data}\n")
}

#[test]
fn random_values_hashes_and_the_version_label_are_no_difference() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = overlays();
    let generator =
        "resources: [web.yaml]\nconfigMapGenerator: [{name: jobs, literals: [JOB_IMAGE=shop/web:1]}]\n";
    scratch.write("base/kustomization.yaml", generator);
    chart(&scratch, "web", VALUES, &[PLAIN_IMAGE]);
    let data = "token: {{ randAlphaNum 20 }}\n  sum: {{ toYaml .Values | sha256sum }}";
    let labels = "name: run-{{ randAlpha 6 | lower }}\n  labels: {app.kubernetes.io/version: {{ .Values.image.tag | quote }}}";
    scratch.write("web/templates/settings.yaml", config_map(data).replace("name: settings", labels));
    let said = scratch.run("kweave images set shop/web=:2 --prove").success();
    assert!(said.contains("3 environments built before and after"), "{said}");
    assert_eq!(built(&scratch, "helm template web"), ["shop/web:2"]);
}

#[test]
fn a_change_that_breaks_a_build_or_gives_a_wrong_image_is_not_written() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = Scratch::new();
    chart(
        &scratch,
        "web",
        VALUES,
        &["{{ print \"quay\" \".io/\" .Values.image.repository }}:{{ .Values.image.tag }}"],
    );
    refused(
        &scratch,
        &format!("{MIRROR} --prove"),
        &["Pod/web", "would be quay.io/m.io/", "not m.io/quay.io/shop/web:1"],
    );
    scratch.write(
        "web/templates/NOTES.txt",
        "{{ if ne .Values.image.tag \"1\" }}{{ fail \"only one\" }}{{ end }}",
    );
    refused(
        &scratch,
        "kweave images set shop/web=:2 --prove",
        &["web/Chart.yaml", "no longer build", "only one"],
    );
}

#[test]
fn a_difference_does_not_show_its_values() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = Scratch::new();
    chart(&scratch, "web", VALUES, &[PLAIN_IMAGE]);
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {login: very-secret-{{ .Values.image.tag }}}\n";
    scratch.write("web/templates/secret.yaml", secret);
    let said =
        scratch.run("kweave images set shop/web=:2 --prove").failure(&["Secret/db stringData.login"]).stderr;
    assert!(!said.contains("very-secret"), "{said}");
}

#[test]
fn what_did_not_build_before_is_reported_and_not_blamed() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = overlays();
    scratch.write("staging/kustomization.yaml", "resources: [../base]\nnonsense: true\n");
    refused(
        &scratch,
        "kweave images set shop/web=:2 --prove --strict",
        &["staging/kustomization.yaml", "is not built"],
    );
    assert!(settles(&scratch, "kweave images set shop/web=:2 --prove").contains("nonsense"));
    assert_eq!(scratch.run("kweave images list --build -o name staging").success(), "shop/web:2\n");
}

#[test]
fn a_release_is_rendered_with_what_its_overlay_patches() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = Scratch::new();
    chart(&scratch, "charts/web", "major: 1\n", &["redis:{{ .Values.major }}"]);
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\nspec:\n";
    let source = "  chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: own}}}\n";
    scratch
        .write("base/release.yaml", format!("{release}{source}"))
        .write("base/kustomization.yaml", "resources: [release.yaml]\n")
        .write("prod/patch.yaml", format!("{release}  values: {{major: 7}}\n"))
        .write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]\n");
    assert_eq!(scratch.run("kweave images list --build -o name prod").success(), "redis:7\n");
}

#[test]
fn a_program_that_hangs_or_is_missing_changes_nothing() {
    let scratch = overlays();
    scratch.write("bin/kustomize", "#!/bin/sh\nexec sleep 60\n").run("chmod +x bin/kustomize").success();
    let set = "images set shop/web=:2 --prove prod";
    let slow = format!("PATH=$PWD/bin:$PATH KWEAVE_MAX_PROGRAM_SECONDS=1 kweave {set}");
    refused(&scratch, &slow, &["prod/kustomization.yaml", "did not finish", "nothing was written"]);
    refused(
        &scratch,
        &format!("own=$(command -v kweave); PATH=/none $own {set}"),
        &["cannot run \"kustomize\""],
    );
}

#[test]
fn no_plugin_runs() {
    if !has_tools(TOOLS) {
        return;
    }
    let scratch = overlays();
    let annotation =
        format!("config.kubernetes.io/function: 'exec: {{path: {}}}'", scratch.path("run").display());
    let config =
        format!("apiVersion: a.io/v1\nkind: A\nmetadata:\n  name: a\n  annotations:\n    {annotation}\n");
    scratch
        .write("prod/plugin.yaml", config)
        .write("prod/kustomization.yaml", "resources: [../base]\ntransformers: [plugin.yaml]\n");
    scratch
        .write("run", format!("#!/bin/sh\ntouch {}\ncat\n", scratch.path("ran").display()))
        .run("chmod +x run")
        .success();
    scratch.run("kweave images list --build prod").mentioning(&["is not built"]).success();
    assert!(!scratch.path("ran").exists());
}
