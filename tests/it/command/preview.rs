//! `--diff` and `--check`.

use super::{LABEL, TEMPLATE, copy, fleet_of, package, refused, service, utf16};
use crate::support::{Scratch, has_tools};

/// Gives the diff, which must write nothing, and turn the directory into what a render makes of it.
#[track_caller]
fn diff_that_applies(scratch: &Scratch) -> String {
    let before = scratch.files();
    let diff = scratch.run("kweave render --diff").success();
    assert!(scratch.files() == before);
    let rendered = copy(scratch);
    rendered.run("kweave render").success();
    for tool in ["git apply", "patch --binary -p1"] {
        let patched = copy(scratch);
        patched.pipe(tool, &diff).success();
        assert!(patched.files() == rendered.files(), "{tool} gives other files for:\n{diff}");
    }
    diff
}

#[test]
fn a_diff_opens_with_a_summary() {
    let expected = "1 file would change: 0 added, 1 edited, 0 removed\n\n--- a/web.yaml\n+++ b/web.yaml\n\
                    @@ -2,3 +2,5 @@\n kind: Service\n metadata:\n   name: web\n+  labels:\n+    team: blue\n";
    assert_eq!(package(LABEL).run("kweave render --diff").success(), expected);
}

#[test]
fn a_diff_applies_whatever_the_names_and_line_ends() {
    if !has_tools(&["git", "patch"]) {
        return;
    }
    let (scratch, text) = (package(LABEL), service("web"));
    for name in ["my apps/web server.yaml", "zürich.yaml", "a\"b\\c.yaml", "a\tb.yaml"] {
        scratch.write(name, &text);
    }
    scratch.write("crlf.yaml", text.replace('\n', "\r\n")).write("cr.yaml", text.replace('\n', "\r"));
    scratch.write("open.yaml", text.trim_end());
    scratch.write("mark.yaml", "\u{feff}metadata:\n  name: web\napiVersion: v1\nkind: Service\n");
    assert!(diff_that_applies(&scratch).starts_with("9 files would change"));
}

#[test]
fn a_diff_of_a_fleet_counts_deployments() {
    if !has_tools(&["git", "patch"]) {
        return;
    }
    let scratch = fleet_of(2);
    scratch.run("kweave render && rm -r sites/eu/1 && kweave site add 'new york' tier=edge").success();
    scratch.edit(TEMPLATE, "nginx:1.27", "nginx:1.28");
    let summary = |diff: String| diff.lines().nth(1).unwrap().to_owned();
    assert_eq!(
        summary(diff_that_applies(&scratch)),
        "3 deployments: 1 added, 2 changed, 1 removed, 0 waiting"
    );
    scratch.edit("fleet.yaml", "autoApprove: true", "autoApprove: false");
    assert!(
        summary(diff_that_applies(&scratch))
            .starts_with("4 deployments: 1 added, 3 changed, 0 removed, 4 waiting")
    );
}

#[test]
fn a_piped_diff_has_the_files_own_bytes() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = package(LABEL);
    scratch.write("web.yaml", utf16(&service("web")));
    let rendered = copy(&scratch);
    rendered.run("kweave render").success();
    scratch.run("kweave render --diff | git apply").success();
    assert!(scratch.files() == rendered.files());

    let environment = |tag| format!("PROMPT=\x1b[1mshop\x07\nWORKER_IMAGE=example.com/worker:{tag}\n");
    scratch.write("kustomization.yaml", "configMapGenerator:\n- {name: web, envs: [web.env]}\n");
    scratch.write("web.env", environment(1));
    scratch.run("kweave images set example.com/worker=:2 --diff | git apply").success();
    assert_eq!(scratch.read("web.env"), environment(2));
}

#[test]
fn check_fails_until_the_directory_is_rendered() {
    let scratch = package(LABEL);
    refused(&scratch, "kweave render --check", &["not up to date"]);
    refused(&scratch, "kweave render --check --diff", &["not up to date"]);
    assert!(scratch.run("kweave render --check").stdout.ends_with(b"\n  web.yaml\n"));
    scratch.run("kweave render").success();
    assert_eq!(scratch.run("kweave render --check --diff").success(), "Nothing to change.\n");
}

#[test]
fn max_prune_on_the_call_overrides_the_fleets() {
    let scratch = fleet_of(11);
    scratch.run("kweave render && rm -r sites/eu").success();
    refused(&scratch, "kweave render", &["maxPrune", "eu/10/hello-web"]);
    assert!(scratch.run("kweave render --max-prune 11").success().contains("0 changed, 11 removed"));
    let left: Vec<_> = scratch.files().into_keys().filter(|path| path.contains("/eu/")).collect();
    assert!(left.len() == 11 && left.iter().all(|path| path.ends_with("/.gitkeep")), "{left:?}");
}

#[test]
fn the_readme_shows_a_real_diff() {
    let readme = std::fs::read_to_string(crate::support::project().join("README.md")).unwrap();
    let (_, transcript) =
        crate::guides::blocks(&readme).find(|(language, _)| *language == "console").unwrap();
    let (command, printed) = transcript.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    let scratch = crate::support::Scratch::copy_of("examples");
    assert_eq!(
        scratch.run(&format!("mkdir examples && mv shop examples && {command} 2>&1")).success(),
        printed
    );
}
