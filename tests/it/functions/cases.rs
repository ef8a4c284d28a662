//! Runs `testdata/<function>/*.case` through a shell, with the real binaries. [`sdk::testing`] describes the form.

use sdk::testing::{Outcome, check_cases_with};

use crate::support::{Scratch, project};

/// Every case in a directory below `testdata`.
pub fn check_all(directory: &str) {
    check_cases_with(project().join("testdata").join(directory), &|run| {
        let scratch = Scratch::new();
        for (name, content) in run.files {
            scratch.write(name, content);
        }
        let outcome = scratch.pipe(run.command, run.input);
        assert!(matches!(outcome.code, Some(0 | 1)), "`{}` ended badly: {}", run.command, outcome.stderr);
        let stdout = String::from_utf8(outcome.stdout).unwrap();
        Outcome { is_success: outcome.code == Some(0), stdout, stderr: outcome.stderr }
    });
}

#[test]
fn images() {
    check_all("images");
}

#[test]
fn labels() {
    check_all("labels");
}

#[test]
fn annotations() {
    check_all("annotations");
}

#[test]
fn metadata() {
    check_all("metadata");
}

#[test]
fn merge() {
    check_all("merge");
}

#[test]
fn errors() {
    check_all("errors");
}
