//! What a directory's reader passes over, and `--stdout`.

use super::{kptfile, service};
use crate::support::{Scratch, has_tools};

const LABEL: &str = "kweave eval labels team=shop";

/// The files that `command` changes.
#[track_caller]
fn changed_by(scratch: &Scratch, command: &str) -> Vec<String> {
    let before = scratch.files();
    scratch.run(command).success();
    scratch
        .files()
        .into_iter()
        .filter(|(path, bytes)| before.get(path) != Some(bytes))
        .map(|(path, _)| path)
        .collect()
}

#[test]
fn chart_templates_and_other_peoples_json_stop_nothing() {
    let scratch = Scratch::new();
    scratch.write("web.yaml", service("web")).write("templates/api.yaml", service("api"));
    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: app\n");
    scratch.write("chart/templates/pod.yaml", "{{- if .Values.on }}\napiVersion: v1\n{{- end }}\n");
    scratch.write("chart/templates/plain.yaml", service("plain"));
    scratch.write(".vscode/settings.json", "{\n  // tabs\n  \"a\": 1,\n}\n");
    scratch.run(&format!("{LABEL} --diff")).mentioning(&[
        ".vscode/settings.json",
        "passed over",
        "JSON has no comments",
    ]);
    assert_eq!(changed_by(&scratch, LABEL), ["templates/api.yaml", "web.yaml"]);
}

#[test]
fn a_broken_manifest_is_still_an_error_in_any_encoding() {
    let broken = "apiVersion: v1\nkind: [\n";
    let utf16: Vec<_> = format!("\u{feff}{broken}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [broken.as_bytes(), &utf16] {
        Scratch::new().write("web.yaml", bytes).run(LABEL).failure(&["web.yaml"]);
    }
}

#[test]
fn ignored_and_excluded_files_are_left_alone_when_asked() {
    if !has_tools(&["git"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(".gitignore", "build/\r\n*.local.yaml\r\n!kept.local.yaml\r\n");
    for file in
        ["web.yaml", "build/out.yaml", "a.local.yaml", "kept.local.yaml", "vendor/x/lib.yaml", "mine.yaml"]
    {
        scratch.write(&format!("app/{file}"), service("web"));
    }
    scratch.run("git init -q . && echo mine.yaml >> .git/info/exclude").success();
    let command = "kweave eval labels app team=shop";
    let changed = changed_by(&scratch, &format!("{command} --gitignore --exclude 'vendor/**'"));
    assert_eq!(changed, ["app/kept.local.yaml", "app/web.yaml"]);
    let changed = changed_by(&scratch, &format!("{command} --exclude ./build --exclude lib.yaml"));
    assert_eq!(changed, ["app/a.local.yaml", "app/mine.yaml"]);
    scratch.run(&format!("{command} --exclude 'a{{'")).failure(&["a{", "not a glob"]);
}

#[test]
fn stdout_gives_what_a_cluster_gets_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.write("Kptfile", kptfile("mutators: [{exec: kweave-labels team=shop}]"));
    scratch.write("a.json", r#"{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}"#);
    scratch.write("web.yaml", format!("# The shop\r\n{}", service("web").replace('\n', "\r\n")));
    scratch.write(
        "local.yaml",
        service("local") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n",
    );
    let json =
        r#"{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "labels": {"team": "shop"}}}"#;
    let expected = format!("---\n{json}\n---\n# The shop\n{}  labels:\n    team: shop\n", service("web"));
    let before = scratch.files();
    for command in ["kweave render", LABEL] {
        assert_eq!(scratch.run(&format!("{command} --stdout")).success(), expected);
    }
    assert!(scratch.files() == before);
}
