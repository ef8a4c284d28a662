//! Each README is its binary's `--help`, and what it shows is true.

use crate::support::{Scratch, project};

fn manual(function: &str) -> String {
    std::fs::read_to_string(project().join(format!("functions/{function}/README.md"))).unwrap()
}

/// The first indented block after a heading.
fn block_under(heading: &str, manual: &str) -> String {
    let lines = manual.lines().skip_while(|line| *line != heading).map(|line| line.strip_prefix("    "));
    lines.skip_while(Option::is_none).map_while(|line| Some(format!("{}\n", line?))).collect()
}

/// Every function that this package builds.
fn functions() -> Vec<String> {
    let mains = project().join("src/bin").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    mains
        .filter_map(|main| Some(main.to_str()?.strip_prefix("kweave-")?.strip_suffix(".rs")?.into()))
        .collect()
}

#[test]
fn help_is_the_readme_and_fits_a_terminal() {
    for function in &functions() {
        let help = Scratch::new().run(&format!("kweave-{function} --help")).success();
        assert_eq!(help.trim_end(), manual(function).trim_end());
        assert_eq!(help.lines().find(|line| line.chars().count() > 80), None);
    }
}

/// `$ cat FILE` gives that file its content. Any other command must print what follows it.
#[test]
fn examples_print_what_they_show() {
    for function in &functions() {
        let (manual, scratch) = (manual(function), Scratch::new());
        if manual.contains("In the fleet that `kweave init` writes") {
            scratch.run("kweave init").success();
        }
        let example = block_under("## Example", &manual);
        let mut has_shown_output = false;
        for (command, text) in example.split("$ ").filter_map(|step| step.split_once('\n')) {
            if let Some(file) = command.strip_prefix("cat ") {
                scratch.write(file, text);
            } else {
                assert_eq!(scratch.run(command).success(), text, "{function}: {command}");
                has_shown_output |= !text.is_empty();
            }
        }
        assert!(has_shown_output, "the example of {function} shows no result");
    }
}

#[test]
fn configs_are_accepted() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";
    for function in ["images", "labels", "annotations", "metadata", "merge", "namespace", "validate"] {
        let scratch = Scratch::new();
        scratch.write("config.yaml", block_under("## Config", &manual(function)));
        for (directory, file) in [("crds", "crd.yaml"), ("policy", "policies.yaml")] {
            let example = std::fs::read(project().join("testdata/validate").join(file)).unwrap();
            scratch.write(&format!("{directory}/{file}"), example);
        }
        let output = scratch.pipe(&format!("kweave-{function} --config config.yaml"), input).success();
        assert!(output.contains("settings"));
    }
}

#[test]
fn the_configs_of_a_fleets_functions_are_accepted() {
    let scratch = Scratch::new();
    scratch.run("kweave init fleet").success();
    for function in ["place", "prepare", "schedule"] {
        scratch.write("config.yaml", block_under("## Config", &manual(function)));
        scratch.run(&format!("kweave eval {function} fleet --config config.yaml")).success();
    }
    assert!(scratch.path("fleet/clusters/lab/hello-web").is_dir());
}
