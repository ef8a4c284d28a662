//! A stranger's directory runs nothing, and reaches nothing outside itself.

use super::{LABEL, TEMPLATE, fleet, kptfile, labelled, package, refused, service};
use crate::support::Scratch;

const PROGRAM: &str = "#!/bin/sh\ntouch \"$(dirname \"$0\")/ran\"\ncat\n";

/// Sees that `./program` runs with `--allow-exec` and not without.
#[track_caller]
fn needs_the_flag(scratch: &Scratch, command: &str) {
    scratch.write("program", PROGRAM).run("chmod +x program").success();
    for preview in ["", "--diff", "--check"] {
        refused(scratch, &format!("{command} {preview}"), &["--allow-exec"]);
    }
    scratch.run(&format!("{command} --allow-exec")).success();
    assert!(scratch.path("ran").exists());
}

#[test]
fn a_kptfile_runs_no_program_or_container_by_itself() {
    needs_the_flag(&package("{exec: ./program, configMap: {allowExec: 'true'}}"), "kweave render");
    needs_the_flag(&package("{image: example.com/fn}"), "KPT_FN_RUNTIME=./program kweave render");
    needs_the_flag(
        package("").write("Kptfile", kptfile("") + "  validators: [{exec: ./program}]\n"),
        "kweave render",
    );
}

#[test]
fn a_program_named_like_an_own_function_is_not_run() {
    let scratch = package("{exec: ./kweave-labels team=blue}");
    scratch.write("kweave-labels", PROGRAM).run("chmod +x kweave-labels && kweave render").success();
    assert_eq!(scratch.read("web.yaml"), labelled("web"));
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_fleet_cannot_allow_its_own_plugins() {
    let with_plugin = || {
        let scratch = fleet();
        let plugin = "  plugins:\n  - {name: a, type: validate, exec: ./program, triggers: [{apiVersion: v1, kind: ConfigMap}]}\n";
        scratch.write("fleet.yaml", scratch.read("fleet.yaml") + plugin);
        scratch
    };
    needs_the_flag(&with_plugin(), "kweave render");
    needs_the_flag(&with_plugin(), "kweave eval prepare allowExec=true");
    for function in
        ["{exec: kweave-prepare allowExec=true}", "{image: kweave-prepare, configMap: {allowExec: 'true'}}"]
    {
        needs_the_flag(with_plugin().write("Kptfile", kptfile(function)), "kweave render");
    }
    let in_template = fleet();
    in_template.write(&TEMPLATE.replace("workload", "Kptfile"), kptfile("{exec: ./program}"));
    needs_the_flag(&in_template, "kweave render");
}

/// Runs a command in `inside` with `$OUT` naming another directory, which must stay as it is.
#[track_caller]
fn beside(inside: &Scratch, command: &str) -> crate::support::Outcome {
    let outside = Scratch::new();
    outside.write("web.yaml", service("outside")).write(".kweave-1-0.tmp", "outside");
    outside.write(
        "config.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {team: outside}\n",
    );
    let (before, path) = (outside.files(), outside.path(""));
    let outcome = inside.run(&format!("OUT='../{}'; {command}", path.file_name().unwrap().display()));
    assert!(outside.files() == before, "`{command}` wrote outside");
    let has_leaked = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains("outside");
    assert!(!inside.files().values().chain([&outcome.stdout]).any(has_leaked), "`{command}` read outside");
    outcome
}

#[test]
fn links_are_passed_over_with_a_warning() {
    let scratch = package(LABEL);
    let links =
        "ln -s $OUT/web.yaml file.yaml; ln -s $OUT directory; ln -s . loop; ln -s $OUT/web.yaml README.md";
    let outcome = beside(&scratch, &format!("{links}; kweave render"));
    assert_eq!(outcome.stderr.lines().count(), 3, "{}", outcome.stderr);
    outcome.mentioning(&["warning: file.yaml: links are not followed", "directory:", "loop:"]).success();
    assert_eq!(scratch.read("web.yaml"), labelled("web"));
    assert_eq!(scratch.write(".krmignore", "file.yaml\ndirectory/\nloop\n").run("kweave render").stderr, "");
    beside(&package(LABEL), "ln -s $OUT/web.yaml .krmignore; kweave render")
        .failure(&[".krmignore is a link"]);
}

#[test]
fn nothing_is_written_through_a_link() {
    for (link, command) in [
        ("ln -s $OUT clusters", "render"),
        ("mkdir deployments; ln -s ../$OUT deployments/lab", "render"),
        ("ln -s $OUT/web.yaml schedule.yaml", "render"),
        ("ln -s $OUT/missing.yaml schedule.yaml", "render"),
        ("ln -s ../$OUT sites/eu", "site add eu/paris"),
        ("ln -s ../$OUT topologies/new", "deploy hello:v1 --site lab --name new"),
    ] {
        beside(&fleet(), &format!("{link}; kweave {command}")).failure(&["error: ", "is a link"]);
    }
    beside(&Scratch::new(), "ln -s $OUT sites; kweave init").failure(&["sites is a link"]);
    beside(&fleet(), "kweave site add ../$OUT/new").failure(&["not a valid ID"]);
    beside(&fleet(), "kweave deploy hello:v1 --site lab --name ../$OUT/new").failure(&["not a valid ID"]);
}

#[test]
fn a_kptfile_reads_no_config_from_outside() {
    for (function, cause) in [
        ("exec: kweave-labels, configPath: $OUT/config.yaml", "contains \"..\""),
        ("exec: kweave-labels, configPath: $PWD/$OUT/config.yaml", "is absolute"),
        ("exec: kweave-labels, configPath: link/config.yaml", "outside the directory"),
        ("exec: kweave-labels --config $OUT/config.yaml", "outside the directory"),
        ("exec: kweave-labels --config link/config.yaml", "outside the directory"),
        ("exec: kweave-images --builds $OUT/config.yaml", "outside the directory"),
    ] {
        let script = format!(
            "ln -s $OUT link; echo \"{}\" >Kptfile; kweave render",
            kptfile(&format!("{{{function}}}"))
        );
        beside(&package(""), &script).failure(&[cause]);
    }
}

#[test]
fn a_planted_journal_reaches_nothing_outside() {
    for list in [".kweave-commit", ".kweave-staging"] {
        for planted in [
            format!(r#"printf 'write  %s\0' $OUT/new.yaml >{list}"#),
            format!(r#"printf 'write  %s\0' "$PWD/$OUT/new.yaml" >{list}"#),
            format!(r#"ln -s $OUT link; printf 'write  link/new.yaml\0' >{list}"#),
            format!(r#"ln -s $OUT/web.yaml .kweave-0-0.tmp; printf 'write  new.yaml\0' >{list}"#),
            format!("ln -s $OUT/web.yaml {list}"),
            "ln -s $OUT/web.yaml .kweave-0-0.tmp".into(),
        ] {
            let scratch = package(LABEL);
            beside(&scratch, &format!("{planted}; kweave render")).success();
            assert_eq!(scratch.read("web.yaml"), labelled("web"));
            assert!(!scratch.path("new.yaml").exists() && !scratch.path(list).exists(), "{planted}");
        }
    }
}

#[test]
fn a_second_working_directory_starts_from_the_first() {
    let scratch = Scratch::new();
    scratch.write("a/b/web.yaml", super::service("web")).write("b/web.yaml", super::service("web"));
    scratch.run("kweave -C a eval labels -C b team=blue").success();
    assert_eq!(
        [scratch.read("a/b/web.yaml"), scratch.read("b/web.yaml")],
        [super::labelled("web"), super::service("web")]
    );
}
