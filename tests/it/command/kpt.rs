//! `kweave render` beside the real `kpt fn render`.

use serde_json::json;

use super::{LABEL, TEMPLATE, copy, fleet_of, kptfile, package, refused, service};
use crate::support::{Scratch, binaries, has_tools, project};

const KPT: &str = "kpt fn render --allow-exec";
const KWEAVE: &str = "kweave render --allow-exec";

/// Renders `ours` with kweave and a copy with kpt, and then each with the other.
#[track_caller]
fn agree(ours: &Scratch) {
    let theirs = copy(ours);
    ours.run(KWEAVE).success();
    theirs.run(KPT).success();
    let data = theirs.data();
    assert_eq!(ours.data(), data);

    theirs.run(&format!("{KWEAVE} --check")).success();
    let followed = copy(ours);
    followed.run(KPT).success();
    assert_eq!(followed.data(), data);
}

#[test]
fn subpackages_selectors_exclusions_and_validators() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let (ours, theirs) =
        (Scratch::copy_of("testdata/command/packages"), Scratch::copy_of("testdata/command/packages"));
    // Three pipelines set the label `last` in turn, so a second render ends where the first did.
    for command in [KWEAVE, KPT] {
        ours.run(command).success();
        theirs.run(if command == KPT { KWEAVE } else { KPT }).success();
        assert_eq!(ours.data(), theirs.data());
    }
    ours.run("kweave render --check").success();

    let data = ours.data();
    let labels = |file: &str, index: usize| data[file][index]["metadata"]["labels"].clone();
    assert_eq!(labels("web.yaml", 0), json!({"tier": "front", "last": "root", "managed": "true"}));
    assert_eq!(labels("web.yaml", 1), json!(null));
    assert_eq!(labels("plain/db.yaml", 0), json!({"last": "root"}));
    assert_eq!(labels("apps/api/api.yaml", 1), json!({"last": "root", "version": "1.10", "public": "yes"}));
    assert_eq!(labels("apps/api/canary/canary.yml", 0)["last"], "api");
    assert!(ours.read("apps/api/canary/canary.yml").contains("image: \"canary:3\""));
}

#[test]
fn the_root_package() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let scratch = Scratch::new();
    for (path, bytes) in Scratch::copy_of("examples/shop").files() {
        scratch.write(&format!("examples/shop/{path}"), bytes);
    }
    for file in ["Kptfile", ".krmignore"] {
        scratch.write(file, std::fs::read(project().join(file)).unwrap());
    }
    let preview = scratch.run("kweave render --diff").success();
    assert!(preview.contains("registry.example.com/shop/web:1.10"), "{preview}");

    std::fs::create_dir(scratch.path("target")).unwrap();
    std::os::unix::fs::symlink(binaries(), scratch.path("target/release")).unwrap();
    agree(&scratch);
}

#[test]
fn a_fleet_as_it_grows_changes_and_shrinks() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let (scratch, without_pipeline) = (fleet_of(2), fleet_of(2));
    scratch.write(
        "Kptfile",
        kptfile("{exec: kweave-prepare}, {exec: kweave-metadata}, {exec: kweave-schedule}"),
    );
    agree(&scratch);
    without_pipeline.run("kweave render").success();
    assert_eq!(without_pipeline.data(), scratch.data());

    scratch.edit(TEMPLATE, "nginx:1.27", "nginx:1.28").edit("sites/eu/1/metadata.yaml", "edge", "core");
    agree(&scratch);
    assert!(scratch.read("clusters/eu/0/hello-web/workload.yaml").contains("nginx:1.28"));
    assert!(!scratch.path("clusters/eu/1/hello-web").exists());
}

#[test]
fn an_image_of_an_own_function_runs_in_the_process() {
    for image in ["kweave-labels", "example.com:5000/fn/kweave-labels:v1", "fn/kweave-labels:v1@sha256:00"] {
        let scratch = package(&format!("{{image: '{image}', configMap: {{team: blue}}}}"));
        scratch.run("KPT_FN_RUNTIME=false kweave render").success();
        assert_eq!(scratch.read("web.yaml"), super::labelled("web"));
    }
}

/// A package whose subpackage `sub` has a Service too, with `./fn` applying a yq expression
/// unless there is a Secret already.
fn with_program(expression: &str, function: &str) -> Scratch {
    let scratch = package(function);
    let program = format!(
        "#!/bin/sh\ntee input | yq '{expression}' >output\ngrep -q Secret input && cat input || cat output\n"
    );
    scratch.write("fn", program).run("chmod +x fn").success();
    scratch.write("two.yaml", format!("# Two.\n{}---\n{}", service("one"), service("two")));
    scratch.write("sub/Kptfile", kptfile(LABEL)).write("sub/inner.yaml", service("inner"));
    scratch
}

#[test]
fn programs_add_change_move_and_delete_resources() {
    if !has_tools(&["kpt", "yq"]) {
        return;
    }
    let item = |name: &str| format!(r#"(.items[] | select(.metadata.name == "{name}")"#);
    let delete = |name: &str| format!(r#".items |= map(select(.metadata.name != "{name}"))"#);
    let add = |metadata: &str| {
        let new =
            format!(r#"{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "new"{metadata}}}}}"#);
        format!(".items += [{new}]")
    };
    let send = |name: &str, file: &str| {
        let set = |key| format!(r#"{} | .metadata.annotations["{key}"]) = "{file}""#, item(name));
        format!("{} | {}", set("config.kubernetes.io/path"), set("internal.config.kubernetes.io/path"))
    };
    let at = r#", "annotations": {"config.kubernetes.io/path": "made/here.yaml"}"#;
    let cases = [
        (add(""), "secret_new.yaml", vec!["new"]),
        (add(r#", "namespace": "ns""#), "ns/secret_new.yaml", vec!["new"]),
        (add(at), "made/here.yaml", vec!["new"]),
        (format!(r#"{} | .metadata.name) = "uno""#, item("one")), "two.yaml", vec!["uno", "two"]),
        (format!(r#"{} | .metadata.name) = "deep""#, item("inner")), "sub/inner.yaml", vec!["deep"]),
        (send("web", "moved/web.yaml"), "moved/web.yaml", vec!["web"]),
        (delete("one"), "two.yaml", vec!["two"]),
        (delete("web"), "web.yaml", vec![]),
        (delete("inner"), "sub/inner.yaml", vec![]),
    ];
    for (expression, file, names) in cases {
        let scratch = with_program(&expression, "{exec: ./fn}");
        agree(&scratch);
        let found = scratch.data().remove(file).unwrap_or_default();
        assert_eq!(
            found.iter().map(|found| &found["metadata"]["name"]).collect::<Vec<_>>(),
            names,
            "{expression}"
        );
    }
}

#[test]
fn a_program_gets_its_config_and_only_what_is_selected() {
    if !has_tools(&["kpt", "yq"]) {
        return;
    }
    let function = "{exec: ./fn, configMap: {type: NodePort}, selectors: [{name: one}]}";
    let scratch = with_program(".items[].spec.type = .functionConfig.data.type", function);
    agree(&scratch);
    let typed = scratch.data().into_values().flatten().filter(|found| found["spec"]["type"] == "NodePort");
    assert_eq!(typed.map(|found| found["metadata"]["name"].clone()).collect::<Vec<_>>(), ["one"]);
    let text = scratch.read("two.yaml");
    assert!(
        text.starts_with(&format!("# Two.\n{}", service("one"))) && text.ends_with(&service("two")),
        "{text}"
    );
}

#[test]
fn nothing_is_written_unless_every_function_passes() {
    let scratch = package(LABEL);
    scratch.write("sub/Kptfile", kptfile(LABEL)).write("sub/inner.yaml", service("inner"));
    scratch
        .write("Kptfile", kptfile(LABEL) + "  validators: [{exec: \"sh -c 'echo too few >&2; exit 1'\"}]\n");
    refused(&scratch, KWEAVE, &["Kptfile:7", "too few"]);
    scratch.write("Kptfile", kptfile("{exec: 'true'}"));
    refused(&scratch, KWEAVE, &["something other than a ResourceList"]);
}

#[test]
fn a_broken_kptfile_is_not_taken_for_one_without_a_pipeline() {
    let text = kptfile(LABEL);
    for broken in [
        String::new(),
        text.replace("kind:", "Kind:"),
        text.replace("Kptfile", "KptFile"),
        text.replace("v1", "v1alpha1"),
    ] {
        refused(
            package(LABEL).write("sub/Kptfile", broken),
            "kweave render",
            &["sub/Kptfile", "kind: Kptfile"],
        );
    }
}

#[test]
fn krmignore_hides_the_same_files() {
    if !has_tools(&["kpt"]) {
        return;
    }
    let cases = [
        ("a.yaml", "a d/a d/e/a x/d/a"),
        ("/a.yaml", "a"),
        ("d/", "d/a d/e/a x/d/a"),
        ("d/a.yaml", "d/a x/d/a"),
        ("/*/a.yaml", "d/a"),
        ("**/a.yaml", "d/a d/e/a x/d/a"),
        ("d/**/a.yaml", "d/e/a"),
        ("!a.yaml\n*.yaml", "web x/b {a,b}"),
        ("/*\n!/d\n/d/*\n!/d/e", "a d/a web x/b x/d/a {a,b}"),
        ("# a.yaml\r\n\r\n  b.yaml \r\n", "x/b"),
        ("{a,b}.yaml", "{a,b}"),
        ("[^a].yaml", "x/b"),
        ("sub/a.yaml\nKptfile", ""),
    ];
    for (rules, hidden) in cases {
        let scratch = package(LABEL);
        for (number, file) in ["a", "d/a", "d/e/a", "x/b", "x/d/a", "{a,b}"].iter().enumerate() {
            scratch.write(&format!("{file}.yaml"), service(&format!("s{number}")));
        }
        // Only a package's own file counts, and a subpackage starts afresh.
        scratch.write(".krmignore", rules).write("x/.krmignore", "b.yaml");
        if !rules.starts_with("/*\n") {
            scratch.write("sub/Kptfile", kptfile("")).write("sub/a.yaml", service("inner"));
        }
        agree(&scratch);
        let unlabelled =
            scratch.data().into_iter().filter(|(_, data)| data[0]["metadata"]["labels"].is_null());
        let unlabelled: Vec<_> = unlabelled.map(|(file, _)| file.replace(".yaml", "")).collect();
        assert_eq!(unlabelled.join(" "), hidden, "{rules:?}");
    }
}

#[test]
fn an_item_that_is_generated_again_without_a_path_keeps_its_file() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: made # by fn\n";
    let list = "{apiVersion: config.kubernetes.io/v1, kind: ResourceList, items: [{apiVersion: v1, kind: Secret, metadata: {name: made}}]}";
    let scratch = package("{exec: ./fn, selectors: [{kind: Secret}]}");
    scratch.write("secret_made.yaml", secret).write("fn", format!("#!/bin/sh\necho '{list}'\n"));
    scratch.run("chmod +x fn && kweave render --allow-exec --check").success();
}
