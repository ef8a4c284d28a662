//! The Kptfile features of today's kpt.

use super::{config_map, kptfile, package, refused, settle};
use crate::support::{Scratch, has_tools};

const CATALOG: &str = "ghcr.io/kptdev/krm-functions-catalog";

/// With `./engine`, a container engine that notes the image it is given and changes nothing.
fn with_engine(function: &str) -> Scratch {
    let scratch = package(function, &config_map("web"));
    scratch.write("engine", "#!/bin/sh\nfor last; do :; done\necho \"$last\" > image\ncat\n");
    scratch.run("chmod +x engine").success();
    scratch
}

#[test]
fn what_is_not_stood_in_for_runs_in_a_container_under_its_full_name() {
    let digest = "set-labels:v0.2.1@sha256:0123";
    for (setting, function, flag, image) in [
        ("", "image: gatekeeper:v0.2", "", format!("{CATALOG}/gatekeeper:v0.2")),
        ("KPT_IMAGE_PREFIX=", "image: set-labels:v9", "", format!("{CATALOG}/set-labels:v9")),
        ("KPT_IMAGE_PREFIX=example.com/fn/", "image: set-labels", "", "example.com/fn/set-labels".into()),
        (
            "",
            "image: 'localhost:5000/set-labels:old', tag: latest",
            "",
            "localhost:5000/set-labels:latest".into(),
        ),
        ("", &format!("image: '{digest}'"), "", format!("{CATALOG}/{digest}")),
        ("", "image: set-labels, tag: '~0.2'", "--containers", format!("{CATALOG}/set-labels:v0.2.5")),
    ] {
        let scratch = with_engine(&format!("{{{function}, configMap: {{a: b}}}}"));
        let render =
            format!("{setting} KRM_FN_RUNTIME=$PWD/engine KPT_FN_RUNTIME=false kweave render {flag}");
        refused(&scratch, &render, &["--allow-exec"]);
        scratch.run(&format!("{render} --allow-exec")).success();
        assert_eq!(scratch.read("image").trim_end(), image);
        assert_eq!(scratch.read("app.yaml"), config_map("web"));
    }
}

#[test]
fn an_empty_runtime_is_an_unset_one() {
    let scratch = with_engine("{image: example.com/fn}");
    scratch.run("KRM_FN_RUNTIME= KPT_FN_RUNTIME=$PWD/engine kweave render --allow-exec").success();
    assert_eq!(scratch.read("image"), "example.com/fn\n");
}

#[test]
fn a_range_needs_a_stand_in() {
    let scratch = package("{image: example.com/fn, tag: '~1.2'}", &config_map("web"));
    refused(&scratch, "kweave render", &["Kptfile:5", "give an exact tag"]);
}

#[test]
fn parents_render_first_if_the_root_says_so() {
    let annotate = |owner: &str| format!("{{exec: kweave-annotations, configMap: {{owner: {owner}}}}}");
    for (value, owners) in [("'true'", ["root", "a", "deep", "root"]), ("'false'", ["root"; 4])] {
        let scratch = package(&annotate("root"), &config_map("web"));
        scratch.edit(
            "Kptfile",
            "annotations: {",
            &format!("annotations: {{kpt.dev/bfs-rendering: {value}, "),
        );
        scratch
            .write("a/Kptfile", kptfile(&annotate("a")))
            .write("a/b/c/Kptfile", kptfile(&annotate("deep")));
        let files = ["app.yaml", "a/b/app.yaml", "a/b/c/app.yaml", "a-b/app.yaml"];
        files.iter().for_each(|file| _ = scratch.write(file, config_map("web")));
        settle(&scratch, "kweave render");
        let data = scratch.data();
        assert_eq!(
            files.map(|file| data[file][0]["metadata"]["annotations"]["owner"].as_str().unwrap()),
            owners
        );
    }
}

#[test]
fn status_is_kept() {
    let scratch = package("{image: set-labels, configPath: '', configMap: {a: b}}", &config_map("web"));
    let status =
        "status:\n  conditions: [{type: Rendered, status: 'True'}]\n  renderStatus: {mutationSteps: []}\n";
    let text = scratch.read("Kptfile") + status;
    settle(scratch.write("Kptfile", &text), "kweave render");
    assert_eq!(scratch.read("Kptfile"), text);
    assert!(scratch.read("app.yaml").contains("a: b"));
}

#[test]
fn a_config_has_a_file_of_its_own() {
    let scratch = package("{exec: kweave-labels, configPath: two.yaml}", &config_map("web"));
    scratch.write("two.yaml", config_map("one") + "---\n" + &config_map("two"));
    refused(&scratch, "kweave render", &["Kptfile:5", "two.yaml holds 2 documents"]);
}

#[test]
fn a_program_moves_and_reorders_by_either_annotation() {
    if !has_tools(&["kpt", "yq"]) {
        return;
    }
    let set = |name: &str, key: &str, value: &str| {
        format!(
            r#"(.items[] | select(.metadata.name == "{name}") | .metadata.annotations["{key}"]) = "{value}""#
        )
    };
    let swap = |key| set("one", key, "1") + " | " + &set("two", key, "0");
    let (one, two) = (config_map("one"), config_map("two"));
    let swapped = format!("{two}---\n{one}");
    for (expression, file, text) in [
        (set("two", "config.kubernetes.io/path", "out/a.yaml"), "out/a.yaml", &two),
        (set("two", "internal.config.kubernetes.io/path", "/out/a.yaml"), "out/a.yaml", &two),
        (swap("config.kubernetes.io/index"), "app.yaml", &swapped),
        (swap("internal.config.kubernetes.io/index"), "app.yaml", &swapped),
    ] {
        let [ours, theirs] = ["kweave render", "kpt fn render"].map(|command| {
            let scratch = package("{exec: ./fn}", &format!("{one}---\n{two}"));
            scratch.write("fn", format!("#!/bin/sh\nyq '{expression}'\n")).run("chmod +x fn").success();
            scratch.run(&format!("{command} --allow-exec")).success();
            scratch
        });
        assert_eq!(ours.data(), theirs.data(), "{expression}");
        settle(&ours, "kweave render --allow-exec");
        assert_eq!(ours.read(file), *text, "{expression}");
    }
}
