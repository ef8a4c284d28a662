//! Namespace, replacements and setters, and the rendering of packages that call the kpt catalog.

mod eval;
mod general;
mod kptfile;
mod kustomize;
mod schema_check;
mod settling;
mod stand_ins;
mod starlark;

use crate::functions::cases::check_all;
use crate::support::{Scratch, data, has_tools, project};

const FUNCTIONS: [&str; 3] = ["namespace", "replacements", "setters"];

fn kptfile(mutators: &str) -> String {
    let metadata = "{name: app, annotations: {config.kubernetes.io/local-config: 'true'}}";
    format!(
        "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {metadata}\npipeline:\n  mutators: [{mutators}]\n"
    )
}

/// A package with these functions, and `resources` in `app.yaml`.
fn package(mutators: &str, resources: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Kptfile", kptfile(mutators)).write("app.yaml", resources);
    scratch
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name} # the {name}\n")
}

/// Runs a command, sees that a second run changes nothing, and gives the first one's messages.
#[track_caller]
fn settle(scratch: &Scratch, command: &str) -> String {
    let messages = scratch.run(&format!("{command} 2>&1")).success();
    let files = scratch.files();
    scratch.run(command).success();
    assert!(scratch.files() == files, "a second `{command}` changed a file");
    messages
}

#[track_caller]
fn refused(scratch: &Scratch, command: &str, words: &[&str]) {
    let before = scratch.data();
    scratch.run(command).failure(words);
    assert_eq!(scratch.data(), before);
}

#[test]
fn namespace() {
    check_all("namespace");
}

#[test]
fn replacements() {
    check_all("replacements");
}

#[test]
fn setters() {
    check_all("setters");
}

/// The first indented block after a heading.
fn block_under(heading: &str, manual: &str) -> String {
    let lines = manual.lines().skip_while(|line| *line != heading).map(|line| line.strip_prefix("    "));
    lines.skip_while(Option::is_none).map_while(|line| Some(format!("{}\n", line?))).collect()
}

#[test]
fn the_manuals_are_the_help_and_are_true() {
    for function in FUNCTIONS {
        let manual =
            std::fs::read_to_string(project().join(format!("functions/{function}/README.md"))).unwrap();
        let scratch = Scratch::new();
        assert_eq!(scratch.run(&format!("kweave-{function} --help")).success().trim_end(), manual.trim_end());
        assert_eq!(manual.lines().find(|line| line.chars().count() > 80), None);

        let example = block_under("## Example", &manual);
        for (command, output) in example.split("$ ").filter_map(|step| step.split_once('\n')) {
            match command.strip_prefix("cat ") {
                Some(file) => _ = scratch.write(file, output),
                None => assert_eq!(scratch.run(command).success(), output),
            }
        }
        scratch.write("config.yaml", block_under("## Config", &manual));
        scratch.run(&format!("kweave-{function} --config config.yaml < web.yaml")).success();
    }
}

#[test]
fn the_functions_run_under_kpt_as_they_do_in_a_render() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let mutators = "{exec: kweave-setters, configMap: {version: '1.10', on: 'yes'}}, \
        {exec: kweave-namespace, configMap: {namespace: shop}}, {exec: kweave-replacements, configPath: copy.yaml}";
    let resources = "data:\n  version: v1 # kpt-set: ${version}\n  enabled: never # kpt-set: ${on}\n  host: web.draft.svc\n";
    let copy = "\
apiVersion: fn.kpt.dev/v1alpha1
kind: ApplyReplacements
metadata: {name: copy, annotations: {config.kubernetes.io/local-config: 'true'}}
replacements:
- source: {kind: ConfigMap, fieldPath: metadata.namespace}
  targets: [{select: {name: web}, fieldPaths: [data.host], options: {delimiter: ., index: 1}}]
";
    let wanted = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}, \
        data: {version: '1.10', enabled: 'yes', host: web.shop.svc}}";
    for command in ["kpt fn render --allow-exec", "kweave render"] {
        let scratch = package(mutators, &(config_map("web") + resources));
        settle(scratch.write("copy.yaml", copy), command);
        let rendered = scratch.read("app.yaml");
        assert_eq!(data(&rendered), data(wanted), "{command}");
        assert!(rendered.contains("enabled: \"yes\" # kpt-set: ${on}"), "{rendered}");
    }
}

#[test]
fn annotations_are_copied_without_those_of_kpt() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = package("{exec: kweave-replacements, configPath: copy.yaml}", &config_map("web"));
    scratch.write("source.yaml", config_map("source") + "  annotations:\n    owner: ann\n");
    let copy = "\
apiVersion: fn.kpt.dev/v1alpha1
kind: ApplyReplacements
metadata: {name: copy}
replacements:
- source: {name: source, fieldPath: metadata.annotations}
  targets: [{select: {name: web}, fieldPaths: [metadata.annotations], options: {create: true}}]
";
    settle(scratch.write("copy.yaml", copy), "kpt fn render --allow-exec");
    assert_eq!(scratch.read("app.yaml"), config_map("web") + "  annotations:\n    owner: ann\n");
}
