//! Terminals and pipes.

use std::process::Stdio;

use super::{LABEL, fleet, package};
use crate::support::{Scratch, has_tools};

/// What a terminal receives from a command.
fn on_terminal(scratch: &Scratch, command: &str) -> String {
    let environment = "env -u NO_COLOR -u CLICOLOR -u CLICOLOR_FORCE TERM=xterm SHELL=/bin/sh";
    scratch.run(&format!("{environment} script -qec '{command}' /dev/null")).success()
}

#[test]
fn colour_and_progress_are_for_terminals_without_no_color() {
    if !has_tools(&["script"]) {
        return;
    }
    let (scratch, render) =
        (package(&format!("{LABEL}, {{exec: cat}}")), "kweave render --diff --allow-exec");
    let shown = on_terminal(&scratch, render);
    assert!(shown.contains("\x1b[32m+    team: blue") && shown.contains("reading"), "{shown:?}");

    let piped = scratch.run(&format!("{render} 2>&1")).success();
    assert!(piped.starts_with("1 file would change") && !piped.contains('\x1b'), "{piped:?}");
    assert_eq!(on_terminal(&scratch, &format!("NO_COLOR=1 {render}")).replace("\r\n", "\n"), piped);
    on_terminal(&scratch, &format!("{render} >diff.txt"));
    assert_eq!(scratch.read("diff.txt"), piped);
}

#[test]
fn a_function_on_a_terminal_prints_its_usage() {
    if !has_tools(&["script"]) {
        return;
    }
    for name in ["images", "labels", "metadata", "merge", "place", "prepare", "schedule"] {
        let shown = on_terminal(&Scratch::new(), &format!("kweave-{name}; test $? = 2"));
        assert!(shown.contains(&format!("Usage: kweave-{name}")), "{shown}");
    }
}

#[test]
fn a_closed_pipe_changes_no_outcome() {
    let scratch = fleet();
    for (arguments, code) in [
        ("render --diff", 0),
        ("render --check", 1),
        ("render", 0),
        ("status", 0),
        ("completions bash", 0),
        ("render missing", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = scratch.command(&format!("exec kweave {arguments}"));
        let status = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(code), "{arguments}");
    }
    assert!(scratch.path("clusters/lab").exists());
}
