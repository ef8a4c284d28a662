//! A kill, a full disk and a second render damage nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::{LABEL, TEMPLATE, copy, fleet_of, labelled, package, refused, service};
use crate::support::{Scratch, has_tools, skip};

type Files = BTreeMap<String, Vec<u8>>;

/// A fleet whose next render adds, edits and removes files, and the files after that render.
fn pending(sites: usize) -> (Scratch, Files) {
    let scratch = fleet_of(sites);
    scratch.run("kweave render && rm -r sites/eu/[0-4] && kweave site add us/0 tier=edge").success();
    scratch.edit(TEMPLATE, "nginx:1.27", "nginx:1.28");
    let rendered = copy(&scratch);
    rendered.run("kweave render").success();
    (scratch, rendered.files())
}

fn start(scratch: &Scratch) -> Child {
    scratch.command("exec kweave render").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_undamaged(now: &Files, before: &Files, after: &Files) {
    for file in before.keys().chain(now.keys()).filter(|file| !file.contains(".kweave-")) {
        assert!([before.get(file), after.get(file)].contains(&now.get(file)), "{file} is damaged");
    }
}

#[track_caller]
fn assert_next_render_gives(scratch: &Scratch, after: &Files) {
    scratch.run("kweave render").success();
    assert!(scratch.files() == *after);
    assert_eq!(scratch.run("find . -type d -empty").success(), "");
}

#[test]
fn a_killed_render_is_finished_by_the_next() {
    let (original, after) = pending(40);
    let (before, mut random) = (original.files(), fastrand::Rng::with_seed(5));
    for round in 0..12 {
        let scratch = copy(&original);
        // Writing is a small part of a render, so most kills wait for one of its two phases. The
        // second kill may hit the recovery from the first.
        for awaited in [[".", ".kweave-staging", ".kweave-commit"][round % 3], "."] {
            let mut render = start(&scratch);
            while !scratch.path(awaited).exists() && render.try_wait().unwrap().is_none() {
                std::thread::yield_now();
            }
            std::thread::sleep(Duration::from_micros(
                random.u64(..if awaited == "." { 20_000 } else { 2_000 }),
            ));
            render.kill().unwrap();
            render.wait().unwrap();
            assert_undamaged(&scratch.files(), &before, &after);
        }
        assert_next_render_gives(&scratch, &after);
    }
}

#[test]
fn a_render_that_dies_within_a_file_leaves_it_whole() {
    let scratch = package(LABEL);
    let comments = "# A long file.\n".repeat(1000);
    scratch.write("web.yaml", comments.clone() + &service("web"));
    assert_ne!(scratch.run("ulimit -c 0; ulimit -f 4; kweave render").code, Some(0));
    assert_eq!(scratch.read("web.yaml"), comments.clone() + &service("web"));
    scratch.run("kweave render").success();
    assert_eq!(scratch.read("web.yaml"), comments + &labelled("web"));
    assert_eq!(scratch.files().len(), 2);
}

#[test]
fn a_full_disk_changes_nothing() {
    let (scratch, after) = pending(10);
    let disk = Scratch::new();
    // The mount lives in a namespace of its own, and ends with the script.
    let on_disk = |script: &str| {
        let mount = r#"mount -t tmpfs -o size=2m tmpfs "$0" && cp -R . "$0" && cd "$0""#;
        scratch.run(&format!("unshare -m sh -c '{mount} && {script}' '{}'", disk.path("").display()))
    };
    if on_disk("true").code != Some(0) {
        return skip("a tmpfs cannot be mounted");
    }
    for free_pages in [0, 1, 9] {
        let (failed, mended) = (Scratch::new(), Scratch::new());
        let keep = |copy: &Scratch| format!("cp -R . \"{}\"", copy.path("").display());
        let fill =
            format!("! cat /dev/zero >ballast 2>/dev/null && truncate -s -{} ballast", free_pages * 4096);
        let script = format!(
            "{fill} && ! kweave render && rm ballast && {} && kweave render && {}",
            keep(&failed),
            keep(&mended)
        );
        on_disk(&script).mentioning(&["nothing was changed", "No space left"]).success();
        assert!(failed.files() == scratch.files());
        assert!(mended.files() == after);
    }
}

#[test]
fn renders_at_once_take_turns() {
    let (scratch, after) = pending(10);
    let (before, lock) = (scratch.files(), File::open(scratch.path("")).unwrap());
    lock.lock().unwrap();
    let mut renders = [start(&scratch), start(&scratch), start(&scratch)];
    for render in &mut renders {
        let mut line = String::new();
        BufReader::new(render.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(line.starts_with("waiting for another kweave command"), "{line}");
    }
    assert!(scratch.files() == before);
    lock.unlock().unwrap();
    assert!(renders.into_iter().all(|mut render| render.wait().unwrap().success()));
    assert!(scratch.files() == after);
}

#[test]
fn an_edit_during_a_render_is_not_overwritten() {
    let scratch = package(&format!("{LABEL}, {{exec: \"sh -c 'echo \\\\# mine >>web.yaml; cat'\"}}"));
    scratch.run("kweave render --allow-exec").failure(&["web.yaml has changed since it was read"]);
    assert_eq!(scratch.read("web.yaml"), service("web") + "# mine\n");
}

#[test]
fn only_a_writer_finishes_an_interrupted_write() {
    let scratch = package("");
    scratch.write(".kweave-commit", "write  a/new.yaml\0write  web.yaml\0");
    scratch.write("a/.kweave-1-0.tmp", service("new")).write(".kweave-0-1.tmp", service("stale"));
    refused(&scratch, "kweave render --diff", &["interrupted", "kweave render"]);
    scratch.run("kweave render").success();
    assert_eq!(scratch.files().into_keys().collect::<Vec<_>>(), ["Kptfile", "a/new.yaml", "web.yaml"]);
    // The list knew no such file, so a person has written it since.
    assert_eq!(scratch.read("web.yaml"), service("web"));
}

#[test]
fn commands_whose_directories_overlap_take_turns() {
    let scratch = Scratch::new();
    scratch.write("apps/web/web.yaml", service("web")).write("other/db.yaml", service("db"));
    // The program holds the first command up until the test lets it go on.
    scratch.write(
        "slow.sh",
        "touch started; while [ ! -e go ]; do sleep 0.01; done; sed 's/name: web/name: www/'",
    );
    for (first, second) in [("apps", "apps/web"), ("apps/web", "apps"), ("apps/web", "apps --check")] {
        scratch.write("apps/web/web.yaml", service("web")).run("rm -f started go").success();
        let start =
            |command: String| scratch.command(&command).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut holder = start(format!("exec kweave eval --exec 'sh slow.sh' {first}")).unwrap();
        while !scratch.path("started").exists() && holder.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let beside = scratch.run("kweave eval labels other team=blue 2>&1").success();
        let mut waiter = start(format!("exec kweave eval labels {second} team=blue")).unwrap();
        let (mut messages, mut line) = (BufReader::new(waiter.stderr.take().unwrap()), String::new());
        messages.read_line(&mut line).unwrap();
        scratch.write("go", "");
        assert!(holder.wait().unwrap().success());
        let has_written = waiter.wait().unwrap().success();
        assert!(line.starts_with("waiting for another") && !beside.contains("waiting"), "{line}{beside}");
        assert_eq!(has_written, !second.ends_with("--check"));
        assert_eq!(
            scratch.read("apps/web/web.yaml"),
            if has_written { labelled("www") } else { service("www") }
        );
    }
}

#[test]
fn contents_are_synced_before_they_replace_a_file_and_directories_afterwards() {
    if !has_tools(&["strace"]) {
        return;
    }
    for (count, most_syncs) in [(1, 3), (200, 2)] {
        let scratch = package(LABEL);
        (1..count)
            .for_each(|number| _ = scratch.write(&format!("{number}.yaml"), service(&format!("s{number}"))));
        scratch
            .run("strace -f -o calls.txt -e trace=fsync,fdatasync,syncfs,/^rename kweave render")
            .success();
        let trace = scratch.read("calls.txt");
        let starts = trace.lines().filter(|line| line.contains('(') && !line.contains("resumed>"));
        let mut are_syncs: Vec<_> = starts.map(|line| !line.contains("rename")).collect();
        assert!(are_syncs.iter().filter(|is_sync| **is_sync).count() <= most_syncs, "{trace}");
        are_syncs.dedup();
        assert_eq!(are_syncs, [true, false, true], "{trace}");
    }
}
