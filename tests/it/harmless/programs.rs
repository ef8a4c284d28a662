//! Other programs in a pipeline: their edits, their results and their end.

use std::process::Stdio;
use std::time::Duration;

use super::{kptfile, service};
use crate::support::{Scratch, has_tools};

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  # Remove before release.
  - name: debug # a shell
    image: busybox
  # The shop itself.
  - name: web # public
    image: shop/web:1 # pinned
";

fn rendered_by(script: &str) -> String {
    let scratch = Scratch::new();
    scratch
        .write("Kptfile", kptfile("mutators: [{exec: sh edit.sh}]"))
        .write("edit.sh", script)
        .write("pod.yaml", POD);
    scratch.run("kweave render --allow-exec").success();
    scratch.read("pod.yaml")
}

#[test]
fn comments_stay_with_their_items_whether_or_not_the_program_keeps_any() {
    if !has_tools(&["yq"]) {
        return;
    }
    let (head, items) = POD.split_at(POD.find("  # Remove").unwrap());
    let (debug, web) = items.split_at(items.find("  # The shop").unwrap());
    let containers = r#"(.items[] | select(.kind == "Pod") | .spec.containers)"#;
    for format in ["json", "yaml"] {
        let edit =
            |expression: &str| rendered_by(&format!("yq -o {format} '{containers} |= ({expression})'"));
        assert_eq!(edit("del(.[0])"), [head, web].concat(), "{format}");
        let bumped = web.replace("web:1", "web:2");
        assert_eq!(
            edit(r#"reverse | .[0].image = "shop/web:2""#),
            [head, &bumped, debug].concat(),
            "{format}"
        );
    }
}

#[test]
fn a_program_may_add_change_and_remove_comments() {
    let script = "sed -e 's/busybox$/& # kpt-set: ${image}/' -e 's/# public/# internal/' -e 's/ # pinned//'";
    let expected = POD
        .replace("busybox", "busybox # kpt-set: ${image}")
        .replace("public", "internal")
        .replace(" # pinned", "");
    assert_eq!(rendered_by(script), expected);
}

#[test]
fn results_keep_their_resource_file_and_field() {
    let result = "{severity: SEVERITY, message: too few, file: {path: web.yaml}, field: {path: spec.replicas}, \
                  resourceRef: {apiVersion: apps/v1, kind: Deployment, name: pay, namespace: shop}}";
    for (severity, code) in [("warning", 0), ("error", 1)] {
        let scratch = Scratch::new();
        scratch
            .write("sub/Kptfile", kptfile("validators: [{exec: sh check.sh}]"))
            .write("sub/web.yaml", service("web"));
        scratch.write(
            "sub/check.sh",
            format!("cat; echo 'results: [{}]'; exit {code}", result.replace("SEVERITY", severity)),
        );
        let line = format!(
            "{severity}: sub/web.yaml: Deployment.apps shop/pay: spec.replicas: sh check.sh: too few"
        );
        assert_eq!(scratch.run("kweave render --allow-exec").mentioning(&[&line]).code, Some(code));
    }
}

#[test]
fn no_program_outlives_kweave() {
    for signal in ["INT", "TERM", "KILL"] {
        let scratch = Scratch::new();
        scratch.write("Kptfile", kptfile("mutators: [{exec: sh slow.sh}]"));
        // The pipe reaches its end only when the program and its child are both gone.
        scratch
            .write("slow.sh", "exec 3> alive; sleep 600 & echo started >&3; wait")
            .run("mkfifo alive")
            .success();
        let mut kweave = scratch
            .command("exec env --default-signal kweave render --allow-exec")
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (alive, (sender, lines)) = (scratch.path("alive"), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            let reader = std::io::BufReader::new(std::fs::File::open(alive).unwrap());
            std::io::BufRead::lines(reader).for_each(|line| sender.send(line.unwrap()).unwrap());
        });
        let patience = Duration::from_secs(60);
        assert_eq!(lines.recv_timeout(patience).as_deref(), Ok("started"));
        scratch.run(&format!("kill -s {signal} {}", kweave.id())).success();
        assert!(!kweave.wait().unwrap().success());
        assert_eq!(
            lines.recv_timeout(patience),
            Err(std::sync::mpsc::RecvTimeoutError::Disconnected),
            "{signal}"
        );
    }
}
