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

/// Those that work on a plain stream.
fn filters() -> Vec<String> {
    functions()
        .into_iter()
        .filter(|name| !["place", "prepare", "schedule"].contains(&name.as_str()))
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

#[test]
fn examples_print_what_they_show() {
    for function in &filters() {
        let example = block_under("## Example", &manual(function));
        let steps: Vec<_> = example.split("$ ").filter_map(|step| step.split_once('\n')).collect();
        let ((command, output), files) = steps.split_last().unwrap();
        let scratch = Scratch::new();
        for (cat, content) in files {
            scratch.write(cat.strip_prefix("cat ").unwrap(), content);
        }
        assert_eq!(scratch.run(command).success(), *output);
    }
}

#[test]
fn configs_are_accepted() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";
    for function in ["images", "labels", "annotations", "metadata", "merge", "namespace", "validate"] {
        let scratch = Scratch::new();
        scratch.write("config.yaml", block_under("## Config", &manual(function)));
        let output = scratch.pipe(&format!("kweave-{function} --config config.yaml"), input).success();
        assert!(output.contains("settings"));
    }
}
