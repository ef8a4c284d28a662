//! Each kind of file that `kweave images` reads, as editors, Windows and PowerShell save it.

use super::{MIRROR, pod, refused, settles};
use crate::functions::file_forms::FORMS;
use crate::support::Scratch;

/// `HOST` stands for the registry of the images that move.
const FILES: &[(&str, &str)] = &[
    ("app/Chart.yaml", "name: app\nappVersion: '1.4'\n"),
    ("app/values.yaml", "image:\n  tag: ''\n  repository: HOST/chart\n"),
    ("app/templates/pod.yaml", "image: busybox\ntag: {{ .Values.image.tag | default .Chart.AppVersion }}\n"),
    ("base/web.yaml", "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: HOST/web:1\n"),
    (
        "base/text.yaml",
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  conf: |\n    a: b\n    image: HOST/text:1\n",
    ),
    ("base/kustomization.yaml", "resources: [web.yaml]\nconfigMapGenerator:\n- files: [run.sh, conf.json]\n"),
    ("base/run.sh", "x.io/script:1 --help\n"),
    ("base/conf.json", "{\n  \"image\": \"HOST/json:1\"\n}\n"),
    ("prod/patch.yaml", "- op: add\n  path: /spec/containers/-\n  value:\n    image: HOST/patch:1\n"),
    (
        "prod/kustomization.yaml",
        "resources: [../base]\npatches: [{path: patch.yaml}]\nimages:\n- newTag: v2\n  name: HOST/web\n",
    ),
];

fn repository(host: &str, form: fn(&str) -> Vec<u8>) -> Scratch {
    let scratch = Scratch::new();
    for (path, text) in FILES {
        scratch.write(path, form(&text.replace("HOST", host)));
    }
    scratch
}

#[test]
fn every_form_gives_the_same_result_and_is_kept() {
    let list = |scratch: &Scratch| scratch.run("kweave images list").success();
    let clean = repository("x.io", |text| text.into());
    let (listed, warnings) = (list(&clean), settles(&clean, MIRROR));
    assert!(listed.contains("x.io/chart:1.4"), "{listed}");
    assert!(warnings.contains("busybox") && warnings.contains("x.io/script:1"), "{warnings}");
    let without_final_newline: fn(&str) -> Vec<u8> = |text| text.trim_end().into();
    for form in FORMS.into_iter().chain([without_final_newline]) {
        let scratch = repository("x.io", form);
        assert_eq!(list(&scratch), listed);
        assert_eq!(settles(&scratch, MIRROR), warnings);
        assert!(scratch.files() == repository("m.io/x.io", form).files());
        let piped = scratch.pipe(&format!("{MIRROR} -"), form(&pod("web", "x.io/web:1")));
        assert_eq!(piped.stdout, form(&pod("web", "m.io/x.io/web:1")));
    }
}

#[test]
fn names_of_files_and_hosts_may_have_capitals() {
    let scratch = Scratch::new();
    scratch.write("WEB.YML", pod("web", "X.IO/web:1")).write("PARAMS.ENV", "IMAGE=Docker.io/shop/env:1\n");
    scratch.write("app/Chart.yaml", "name: app\n");
    scratch.write("app/Values-Prod.YAML", "image: {repository: x.io/chart, tag: v1}\n");
    settles(&scratch, &format!("{MIRROR} . PARAMS.ENV"));
    let listed = scratch.run("kweave images list -o name . PARAMS.ENV").success();
    assert_eq!(listed, "m.io/docker.io/shop/env:1\nm.io/x.io/chart:v1\nm.io/x.io/web:1\n");
}

#[test]
fn an_env_file_keeps_its_mark_and_line_ends() {
    let text = "\u{feff}A_IMAGE=x.io/a:1\r\nB_IMAGE=x.io/b:1";
    let scratch = Scratch::new();
    settles(scratch.write("params.env", text), &format!("{MIRROR} params.env"));
    assert_eq!(scratch.read("params.env"), text.replace("x.io", "m.io/x.io"));
}

#[test]
fn utf_16_is_reported_where_the_files_own_tool_cannot_read_it() {
    let (scratch, utf_16) = (Scratch::new(), FORMS[2]);
    scratch.write("params.env", utf_16("IMAGE=x.io/a:1\n")).write(".krmignore", utf_16("old.yaml\n"));
    refused(&scratch, &format!("{MIRROR} params.env"), &["params.env", "UTF-8"]);
    refused(&scratch, &format!("{MIRROR} --strict"), &[".krmignore", "UTF-8"]);
}
