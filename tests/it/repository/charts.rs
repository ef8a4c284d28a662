//! What the real Helm renders differs by the requested images, and the rest is reported.

use super::{MIRROR, built, settles};
use crate::support::{Scratch, has_tools};

const TEMPLATE: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - image: {{ .Values.image.registry }}/{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
  - image: {{ .Values.images.repository }}/job:1
  - image: busybox:1.36
";

fn chart() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0, appVersion: '1.4'}\n");
    scratch.write(
        "app/values.yaml",
        "image: {registry: ghcr.io, repository: shop/web, tag: ''}\nimages: {repository: quay.io/shop}\n",
    );
    scratch.write("app/values-prod.yaml", "image: {tag: '1.2'}\n");
    scratch.write("app/values-fork.yaml", "image: {repository: fork/web}\n");
    scratch.write("app/templates/pod.yaml", TEMPLATE);
    scratch
}

#[test]
fn each_layer_of_values_renders_the_mirrored_images() {
    if !has_tools(&["helm"]) {
        return;
    }
    let scratch = chart();
    let warnings = settles(&scratch, MIRROR);
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    assert!(warnings.contains("app/Chart.yaml") && warnings.contains("busybox:1.36"), "{warnings}");
    for (values, web) in [("prod", "m.io/ghcr.io/shop/web:1.2"), ("fork", "m.io/ghcr.io/fork/web:1.4")] {
        let images = built(&scratch, &format!("helm template app -f app/values-{values}.yaml"));
        assert_eq!(images, [web, "m.io/quay.io/shop/job:1", "busybox:1.36"]);
    }
}

#[test]
fn a_bump_reaches_a_tag_alone_and_spares_another_image_that_inherits_it() {
    let scratch = chart();
    scratch.edit("app/values.yaml", "tag: ''", "tag: v1");
    assert_eq!(settles(&scratch, "kweave images set ghcr.io/shop/web=:v2"), "");
    assert_eq!(scratch.read("app/values-prod.yaml"), "image: {tag: 'v2'}\n");
    assert_eq!(scratch.read("app/values-fork.yaml"), "image: {repository: fork/web, tag: v1}\n");
}

#[test]
fn an_empty_tag_is_the_app_version_if_a_template_says_so() {
    let scratch = chart();
    let names = scratch.run("kweave images list -o name").success();
    assert_eq!(names, "ghcr.io/fork/web:1.4\nghcr.io/shop/web:1.2\nghcr.io/shop/web:1.4\n");
    scratch.edit("app/templates/pod.yaml", " | default .Chart.AppVersion", "");
    let plan = scratch
        .run(&format!("{MIRROR} --plan"))
        .mentioning(&["ghcr.io/shop/web is not in the plan"])
        .success();
    assert_eq!(plan, "ghcr.io/shop/web:1.2 m.io/ghcr.io/shop/web:1.2\n");
}

#[test]
fn values_outside_a_chart_are_edited_once_something_names_them() {
    let (scratch, values) = (Scratch::new(), "image: {repository: x.io/web, tag: v1}\n");
    scratch
        .write("a/values.yaml", values)
        .write("b/prod.yaml", values)
        .write("compose.yaml", "services: {db: {image: 'redis:7'}}\n");
    let source = "{chart: web, helm: {valueFiles: [$own/b/prod.yaml]}}";
    scratch.write(
        "apps/web.yaml",
        format!("{{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {{sources: [{source}]}}}}"),
    );
    assert!(settles(&scratch, MIRROR).contains("a/values.yaml:1"));
    assert_eq!(scratch.read("a/values.yaml"), values);
    settles(&scratch, &format!("{MIRROR} a/values.yaml"));
    for file in ["a/values.yaml", "b/prod.yaml"] {
        assert_eq!(scratch.read(file), values.replace("x.io", "m.io/x.io"));
    }
    assert!(!scratch.read("compose.yaml").contains("m.io"));
}

#[test]
fn a_repository_that_may_follow_an_unseen_registry_gets_its_own_warning() {
    let release = |image: &str| {
        let spec = format!("{{chart: {{spec: {{chart: db}}}}, values: {{image: {{{image}, tag: '7'}}}}}}");
        format!("{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {spec}}}\n")
    };
    let scratch = Scratch::new();
    scratch.write("unsure.yaml", release("repository: shop/db"));
    scratch.write("split.yaml", release("registry: docker.io, repository: shop/db"));
    scratch.write("whole.yaml", release("repository: docker.io/shop/db"));
    scratch.write("app/Chart.yaml", "{name: app, dependencies: [{name: db, alias: store}]}\n");
    scratch
        .write("app/values.yaml", "image: {repository: shop/web}\nstore: {image: {repository: shop/db}}\n");
    let cautioned = |command: &str| -> Vec<String> {
        let warnings = scratch.run(command).stderr;
        let cautions = warnings.lines().filter(|line| line.contains("may put a default registry"));
        cautions.map(|line| line.split(": ").nth(1).unwrap().into()).collect()
    };
    assert_eq!(cautioned("kweave images set shop/db=:8 --diff"), [""; 0]);
    for flag in ["--plan", "--strict", ""] {
        assert_eq!(cautioned(&format!("{MIRROR} {flag}")), ["app/values.yaml:2", "unsure.yaml:1"]);
    }
}

#[test]
fn the_templates_tell_which_images_follow_the_shared_registry() {
    if !has_tools(&["helm"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n");
    let (global, db) =
        ("global: {imageRegistry: x.io/shop}\n", "db: {image: {repository: redis, tag: v7}}\n");
    scratch.write("app/values.yaml", format!("{global}{db}web: {{image: {{repository: web, tag: v1}}}}\n"));
    scratch.write("app/values-old.yaml", format!("{global}{}", db.replace("redis", "valkey/valkey")));
    let template = "\
containers:
- image: \"{{ .Values.db.image.repository }}:{{ .Values.db.image.tag }}\"
{{- if .Values.global.imageRegistry }}
- image: {{ .Values.global.imageRegistry }}/{{ .Values.web.image.repository }}:{{ .Values.web.image.tag }}
{{- else }}
- image: {{ .Values.web.image.repository }}:{{ .Values.web.image.tag }}
{{- end }}
---
kind: CustomResourceDefinition
description: such as quay.io/shop/example:1
";
    scratch.write("app/templates/pod.yaml", template);
    assert_eq!(settles(&scratch, MIRROR), "");
    for (values, db) in [("values", "library/redis"), ("values-old", "valkey/valkey")] {
        let images = built(&scratch, &format!("helm template app -f app/{values}.yaml"));
        assert_eq!(images, [&format!("m.io/docker.io/{db}:v7"), "m.io/x.io/shop/web:v1"]);
    }
}

#[test]
fn a_name_that_the_templates_begin_with_something_unknown_is_reported_and_left() {
    let choice = |key| format!("{{{{ default .Values.image.registry .Values.web.image.{key} }}}}");
    for start in [choice("registry"), choice("repo"), "quay.io/shop".into()] {
        for key in ["name", "repository"] {
            let scratch = Scratch::new();
            scratch.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n");
            let values =
                format!("image: {{registry: shop}}\nweb: {{image: {{registry: '', {key}: web, tag: v1}}}}\n");
            scratch.write("app/values.yaml", &values);
            let image = format!("{start}/{{{{ .Values.web.image.{key} }}}}:{{{{ .Values.web.image.tag }}}}");
            scratch.write("app/templates/pod.yaml", format!("image: {image}\n"));
            for command in [MIRROR, "kweave images set shop/web=:v2"] {
                assert!(settles(&scratch, command).contains("put something before this name"), "{image}");
            }
            assert_eq!(scratch.read("app/values.yaml"), values);
        }
    }
}

#[test]
fn a_digest_stays_out_of_a_tag_that_reaches_a_label_through_several_helpers() {
    let scratch = Scratch::new();
    super::chart(&scratch, "web", "image: {repository: shop/web, tag: '1'}\n", &[super::PLAIN_IMAGE]);
    let helpers = "{{- define \"web.version\" -}}\n{{ .Values.image.tag | trunc 63 }}\n{{- end }}\n\
        {{- define \"web.labels\" -}}\nversion: {{ include \"web.valid\" (include \"web.version\" .) }}\n{{- end }}\n";
    scratch.write("web/templates/_helpers.tpl", helpers);
    let before = scratch.files();
    let set = format!("kweave images set shop/web=@sha256:{}", "a".repeat(64));
    scratch.run(&set).mentioning(&["also uses the tag where none may follow it"]).success();
    assert!(scratch.files() == before);
}
