//! `kweave images`, on repositories as people have them.

mod building;
mod charts;
mod commands;
mod environments;
mod fetching;
mod file_forms;
mod files;
mod kustomize;
mod limits;

use crate::functions::cases::check_all;
use crate::support::Scratch;

const MIRROR: &str = "kweave images mirror --to m.io";

fn pod(name: &str, image: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n  - image: {image}\n"
    )
}

/// A chart of one Pod, with a container for each of these templates of an image.
fn chart(scratch: &Scratch, directory: &str, values: &str, images: &[&str]) {
    let name = directory.rsplit('/').next().unwrap();
    let containers: String =
        images.iter().enumerate().map(|(n, image)| format!("  - name: c{n}\n    image: {image}\n")).collect();
    let pod =
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n{containers}");
    scratch
        .write(&format!("{directory}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"))
        .write(&format!("{directory}/values.yaml"), values)
        .write(&format!("{directory}/templates/pod.yaml"), pod);
}

const PLAIN_IMAGE: &str = "{{ .Values.image.repository }}:{{ .Values.image.tag }}";

/// A base with `shop/web:1`, and the overlays `prod` and `staging`, which add nothing.
fn overlays() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("base/web.yaml", pod("web", "shop/web:1"))
        .write("base/kustomization.yaml", "resources: [web.yaml]\n");
    for overlay in ["prod", "staging"] {
        scratch.write(&format!("{overlay}/kustomization.yaml"), "resources: [../base]\n");
    }
    scratch
}

/// Runs a command that must succeed, and then change nothing a second time. Gives its warnings.
#[track_caller]
fn settles(scratch: &Scratch, command: &str) -> String {
    let outcome = scratch.run(command);
    let warnings = outcome.stderr.clone();
    outcome.success();
    let files = scratch.files();
    scratch.run(command).success();
    assert!(scratch.files() == files, "a second `{command}` changed a file");
    warnings
}

/// Runs a command that must fail with `words`, and change no file.
#[track_caller]
fn refused(scratch: &Scratch, command: &str, words: &[&str]) {
    let before = scratch.files();
    scratch.run(command).failure(words);
    assert!(scratch.files() == before, "`{command}` changed a file");
}

/// The images in what a build command prints.
#[track_caller]
fn built(scratch: &Scratch, command: &str) -> Vec<String> {
    let output = scratch.run(command).success();
    output.lines().filter_map(|line| Some(line.split_once("image: ")?.1.trim_matches('"').into())).collect()
}

#[test]
fn shapes() {
    check_all("repository");
}
