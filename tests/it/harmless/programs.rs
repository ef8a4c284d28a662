//! Other programs in a pipeline: their edits, their results and their end.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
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

const PATIENCE: Duration = Duration::from_secs(60);
/// A program with a child. Both hold the pipe `alive` open, and only SIGKILL ends them.
const STUBBORN: &str = "trap '' TERM; exec 3> alive; sleep 600 & echo started >&3; wait";

/// Starts a render, and waits until a program writes to `alive`. The receiver is disconnected when no
/// process has that pipe open any more.
fn start(scratch: &Scratch, environment: &str) -> (Child, Receiver<String>) {
    scratch.run("mkfifo alive").success();
    let script = format!("ulimit -c 0; exec env --default-signal {environment} kweave render --allow-exec");
    let kweave = scratch.command(&script).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (alive, (sender, lines)) = (scratch.path("alive"), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let reader = BufReader::new(std::fs::File::open(alive).unwrap());
        reader.lines().for_each(|line| sender.send(line.unwrap()).unwrap());
    });
    assert_eq!(lines.recv_timeout(PATIENCE).as_deref(), Ok("started"));
    (kweave, lines)
}

fn running(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Kptfile", kptfile("mutators: [{exec: sh slow.sh}]")).write("slow.sh", script);
    scratch
}

#[test]
fn no_program_outlives_kweave() {
    for (signal, number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15)] {
        let scratch = running(STUBBORN);
        let (mut kweave, lines) = start(&scratch, "");
        scratch.run(&format!("kill -s {signal} {}", kweave.id())).success();
        assert_eq!(kweave.wait().unwrap().signal(), Some(number));
        assert_eq!(lines.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected), "{signal}");
    }
}

#[test]
fn no_program_outlives_its_time_limit() {
    let scratch = running(STUBBORN);
    let (mut kweave, lines) = start(&scratch, "KWEAVE_MAX_PROGRAM_SECONDS=2");
    assert_eq!(kweave.wait().unwrap().code(), Some(1));
    assert_eq!(lines.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_program_that_is_kweave_takes_its_own_programs_along() {
    let (inner, outer) = (running(&STUBBORN.replace("trap '' TERM; ", "")), Scratch::new());
    let script = format!(
        "cd '{}' && ln -s \"$OLDPWD/alive\" . && kweave render --allow-exec",
        inner.path("").display()
    );
    outer.write("Kptfile", kptfile("mutators: [{exec: sh nested.sh}]")).write("nested.sh", script);
    let (mut kweave, lines) = start(&outer, "");
    outer.run(&format!("kill {}", kweave.id())).success();
    assert!(!kweave.wait().unwrap().success());
    assert_eq!(lines.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_signal_that_kweave_was_told_to_ignore_ends_nothing() {
    let scratch = running("echo started > alive; while ! test -e go; do sleep 0.1; done; cat");
    let (mut kweave, _) = start(&scratch, "--ignore-signal=HUP");
    scratch.run(&format!("kill -s HUP {} && touch go", kweave.id())).success();
    assert!(kweave.wait().unwrap().success());
}

#[test]
fn a_container_is_killed_when_kweave_is_ended() {
    let scratch = Scratch::new();
    let engine = format!("#!/bin/sh\ntest $1 = kill && echo \"$@\" > killed && exit\n{STUBBORN}\n");
    scratch.write("Kptfile", kptfile("mutators: [{image: example.com/slow:1}]")).write("engine", engine);
    scratch.run("chmod +x engine && mkfifo killed").success();
    let (mut kweave, _) = start(&scratch, "KRM_FN_RUNTIME=./engine");
    let order = scratch.run(&format!("kill {} && timeout 60 cat killed", kweave.id())).success();
    assert_eq!(order, format!("kill kweave-{}-0\n", kweave.id()));
    assert!(!kweave.wait().unwrap().success());
}
