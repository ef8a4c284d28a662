//! Files as people save them are read alike, and keep their bytes.

use std::os::unix::fs::MetadataExt;

use super::{LABEL, fleet, kptfile, labelled, package, refused, service, utf16};

type Form = fn(&str) -> Vec<u8>;

const FORMS: [Form; 6] = [
    |text| text.replace('\n', "\r\n").into(),
    |text| text.replace('\n', "\r").into(),
    |text| format!("\u{feff}{text}").into(),
    |text| utf16(&text.replace('\n', "\r\n")),
    |text| text.trim_end().into(),
    |text| format!("# Zürich\n\n{text}\n\n").into(),
];

#[test]
fn an_edited_file_keeps_its_form() {
    let scratch = package(LABEL);
    for (number, form) in FORMS.iter().enumerate() {
        scratch.write(&format!("{number}.yaml"), form(&service("web")));
    }
    let json = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Service\",\n\t\"metadata\": {\"name\": \"a\", \"labels\": {\"team\": \"red\"}}\n}";
    scratch.write("a.json", json).write("mixed.yaml", format!("replicas: 3\n---\n{}", service("b")));
    scratch.run("kweave render").success();

    let files = scratch.files();
    for (number, form) in FORMS.iter().enumerate() {
        assert_eq!(files[&format!("{number}.yaml")], form(&labelled("web")), "form {number}");
    }
    assert_eq!(scratch.read("a.json"), json.replace("red", "blue"));
    assert_eq!(scratch.read("mixed.yaml"), format!("replicas: 3\n---\n{}", labelled("b")));
}

#[test]
fn a_file_that_does_not_change_is_not_written() {
    let scratch = package(LABEL);
    for (number, form) in FORMS.iter().enumerate() {
        scratch.write(&format!("{number}.yaml"), form(&labelled("web")));
    }
    let others =
        [("values.yaml", "a:   1\n"), ("list.yml", "- 1\n"), ("empty.yaml", ""), ("note.yaml", "# x")];
    for (file, text) in others.into_iter().chain([("package.json", "{\"name\": \"x\"}"), ("README.md", "{{")])
    {
        scratch.write(file, text);
    }
    scratch.run("touch -t 200001010000 *").success();
    let stamps = || {
        let stamp = |(file, bytes): (String, _)| {
            let found = scratch.path(&file).metadata().unwrap();
            (file, bytes, found.ino(), found.mtime())
        };
        scratch.files().into_iter().filter(|(file, _)| file != "web.yaml").map(stamp).collect::<Vec<_>>()
    };
    let before = stamps();
    assert_eq!(scratch.run("kweave render").success(), "1 file changed: 0 added, 1 edited, 0 removed\n");
    assert_eq!(stamps(), before);
    assert_eq!(scratch.run("kweave render").success(), "Nothing to change.\n");
}

#[test]
fn an_edited_file_keeps_its_mode_and_owner() {
    for mode in ["600", "755", "444"] {
        let scratch = package(LABEL);
        // Only root can give the file away; for others it stays their own.
        scratch.run(&format!("chown 12345:12345 web.yaml; chmod {mode} web.yaml")).success();
        let state = || scratch.path("web.yaml").metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
        let before = state();
        scratch.run("kweave render").success();
        assert_eq!((scratch.read("web.yaml"), state()), (labelled("web"), before));
    }
}

#[test]
fn a_fleet_in_any_form_gives_the_same_clusters() {
    let clusters = |form: Form| {
        let scratch = fleet();
        scratch.write("Kptfile", kptfile("{exec: kweave-prepare}, {exec: kweave-schedule}"));
        scratch.write(".krmignore", "charts/\ndonnées\n");
        for file in [
            "fleet.yaml",
            "sites/lab/metadata.yaml",
            "topologies/hello/placement.yaml",
            "Kptfile",
            ".krmignore",
        ] {
            scratch.write(file, form(&scratch.read(file)));
        }
        scratch.write("charts/a.yaml", "{{ x").write("données/a.yaml", "{{ x");
        scratch.run("kweave render && cat clusters/lab/*/* schedule.yaml").success()
    };
    let clean = clusters(|text| text.into());
    assert!(clean.contains("Hello from lab"), "{clean}");
    for (number, form) in FORMS.into_iter().enumerate() {
        assert_eq!(clusters(form), clean, "form {number}");
    }
}

#[test]
fn a_file_is_not_written_where_krmignore_would_hide_it() {
    refused(fleet().write(".krmignore", "clusters/\n"), "kweave render", &[".krmignore hides clusters"]);
}

#[test]
fn eval_runs_one_function_and_no_pipeline() {
    let scratch = package("{exec: ./missing}");
    let config = "apiVersion: fn.kweave.dev/v1alpha1\nkind: Labels\nmetadata: {name: a}\nspec:\n  labels: {team: blue}\n";
    scratch.write("labels.txt", config);
    for arguments in ["team=blue", "app team=blue", "--config labels.txt app", "-C app team=blue"] {
        scratch.write("app/web.yaml", service("web"));
        refused(&scratch, &format!("kweave eval labels {arguments} --check"), &["not up to date"]);
        scratch.run(&format!("kweave eval labels {arguments}")).success();
        assert_eq!(scratch.read("app/web.yaml"), labelled("web"));
    }
}
