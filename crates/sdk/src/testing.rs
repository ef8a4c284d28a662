//! Runs `.case` files: one command, its input, and its exact result.
//!
//! ```text
//! Only the number changes.
//! $ scale replicas=3
//! -- diff --
//!   apiVersion: apps/v1
//!   kind: Deployment
//!   metadata: {name: web}
//!   spec:
//! <   replicas: 1 # for now
//! >   replicas: 3 # for now
//! ```
//!
//! A case is a line of purpose, a `$` command, and then sections:
//!
//! | Section | Holds |
//! |---|---|
//! | `diff` | Input and output at once: `<` lines are only in the input, `>` lines only in the output. They are compared by byte, with LF and with CRLF. |
//! | `input`, with `data`, `json` or `last` | The input, and the output's data: all of it, or the one document that is added. |
//! | `stderr` | Words that standard error must hold, one on each line. Without this section it must be empty. |
//! | `fails`, `message` | The same for a run that must fail; or its exact standard error. |
//! | A name with a dot | A file that the command may read, such as `config.yaml`. |
//!
//! Every result must also survive a second run unchanged.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde_json::Value as Json;
use yaml::Stream;

use crate::{Arguments, BuiltIn, Configure, Filter, Function, Lists, Report};

/// One run that a case asks for.
#[non_exhaustive]
pub struct Run<'r> {
    /// The line after the `$`.
    pub command: &'r str,
    /// What goes to standard input.
    pub input: &'r str,
    /// The files beside the command, by their names.
    pub files: &'r BTreeMap<&'r str, &'r str>,
}

/// What came of a [`Run`].
pub struct Outcome {
    /// Whether the exit code was 0.
    pub is_success: bool,
    /// What it wrote to standard output.
    pub stdout: String,
    /// What it wrote to standard error.
    pub stderr: String,
}

/// Runs each case of a directory against `F`, in this process. The first word of a command is ignored.
///
/// # Panics
///
/// If a case fails, or if there is none.
#[track_caller]
pub fn check_cases<F: Function + Configure>(directory: impl AsRef<Path>) {
    check_cases_with(directory, &|run| in_process(&BuiltIn::of::<F>(), run));
}

/// Like [`check_cases`], with your own way to run a command, such as a shell.
///
/// # Panics
///
/// If a case fails, or if there is none.
#[track_caller]
pub fn check_cases_with(directory: impl AsRef<Path>, run: &dyn Fn(Run) -> Outcome) {
    let directory = directory.as_ref();
    let entries =
        directory.read_dir().unwrap_or_else(|error| panic!("cannot read {}: {error}", directory.display()));
    let mut paths: Vec<_> = entries.filter_map(|entry| Some(entry.ok()?.path())).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "case"));
    paths.sort();
    assert!(!paths.is_empty(), "{} holds no .case file", directory.display());
    let failure = |path: &Path| {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        text.and_then(|text| check(&text, run)).err().map(|why| format!("{}: {why}", path.display()))
    };
    let failures: Vec<_> = paths.iter().filter_map(|path| failure(path)).collect();
    assert!(
        failures.is_empty(),
        "{} of {} cases failed\n\n{}",
        failures.len(),
        paths.len(),
        failures.join("\n\n")
    );
}

fn in_process(function: &BuiltIn, run: Run) -> Outcome {
    let words = shlex::split(run.command).unwrap_or_default();
    let arguments = match Arguments::parse(function, words.into_iter().skip(1)) {
        Ok(arguments) => arguments,
        Err(error) => return Outcome { is_success: false, stdout: String::new(), stderr: error.to_string() },
    };
    let read = |file: &str| {
        run.files.get(file).map(|text| text.as_bytes().into()).ok_or(io::ErrorKind::NotFound.into())
    };
    let (mut report, mut output) = (Report::default(), Vec::new());
    let filter = Filter { function, arguments, read: &read, lists: Lists::ItemByItem };
    filter.run(run.input.into(), &mut report, &mut |write| {
        write(&mut output).map_err(|error| error.to_string().into())
    });
    let stderr =
        report.problems().map(|finding| format!("{}: {finding}\n", finding.severity().name())).collect();
    Outcome { is_success: !report.has_errors(), stdout: String::from_utf8_lossy(&output).into(), stderr }
}

fn sections(text: &str) -> BTreeMap<&str, String> {
    let (mut sections, mut name) = (BTreeMap::<_, String>::new(), "head");
    for line in text.lines() {
        match line.strip_prefix("-- ").and_then(|line| line.strip_suffix(" --")) {
            Some(next) => name = next,
            None => sections.entry(name).or_default().extend([line, "\n"]),
        }
        sections.entry(name).or_default();
    }
    if let Some(diff) = sections.remove("diff") {
        for (name, other) in [("input", '>'), ("output", '<')] {
            let lines = diff.lines().filter(|line| !line.starts_with(other));
            sections.insert(name, lines.flat_map(|line| [line.get(2..).unwrap_or_default(), "\n"]).collect());
        }
    }
    sections
}

fn data(text: &str) -> Result<Vec<Json>, String> {
    let stream = Stream::parse(text.into()).map_err(|errors| format!("{}, in:\n{text}", errors[0]))?;
    Ok(stream
        .documents
        .iter()
        .map(|document| document.root().to_json())
        .filter(|data| !data.is_null())
        .collect())
}

fn require(holds: bool, what: &str, shown: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{what}:\n{shown}")) }
}

fn check(text: &str, run: &dyn Fn(Run) -> Outcome) -> Result<(), String> {
    let sections = sections(text);
    let section = |name| sections.get(name).map(String::as_str);
    let command = section("head").and_then(|head| head.lines().find_map(|line| line.strip_prefix("$ ")));
    let (command, input) =
        command.zip(section("input")).ok_or("a case needs a `$` command, and a diff or an input")?;
    let files = sections
        .iter()
        .filter(|(name, _)| name.contains('.'))
        .map(|(name, text)| (*name, text.as_str()))
        .collect();
    let run = |input: &str| run(Run { command, input, files: &files });

    let Outcome { is_success, stdout, stderr } = run(input);
    for word in section("fails").or(section("stderr")).unwrap_or_default().lines() {
        require(stderr.contains(word), &format!("{word:?} is not in standard error"), &stderr)?;
    }
    if section("fails").or(section("message")).is_some() {
        require(!is_success && stdout.is_empty(), "it should fail and print nothing, but gives", &stdout)?;
        return require(
            section("message").is_none_or(|message| message == stderr),
            "the message is",
            &stderr,
        );
    }
    require(is_success && (stderr.is_empty() || section("stderr").is_some()), "it says", &stderr)?;
    let is_wanted = match (section("output"), section("json"), section("last"), section("data")) {
        (Some(wanted), ..) => stdout == wanted,
        (_, Some(wanted), ..) => serde_json::from_str::<Json>(&stdout).ok() == data(wanted)?.pop(),
        (_, _, Some(last), _) => data(&stdout)? == [data(input)?, data(last)?].concat(),
        (.., Some(wanted)) => data(&stdout)? == data(wanted)?,
        _ => return Err("the case does not say what it expects".into()),
    };
    require(is_wanted, "the output is", &stdout)?;
    if section("output").is_some() {
        let with_crlf = run(&input.replace('\n', "\r\n")).stdout;
        require(with_crlf == stdout.replace('\n', "\r\n"), "with CRLF the output is", &with_crlf)?;
    }
    let second = run(&stdout);
    require(
        second.is_success && second.stdout == stdout,
        "a second run gives",
        &(second.stdout + &second.stderr),
    )
}
