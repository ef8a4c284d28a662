//! Colour, progress and messages. The first two appear on terminals only, and not under `NO_COLOR`.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sdk::{Report, Severity};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// A failure whose reasons have been printed already.
#[derive(Debug)]
pub struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("see the errors above")
    }
}

impl std::error::Error for Reported {}

pub fn message(out: &mut dyn Write, severity: Severity, text: impl Display) {
    let style = if severity == Severity::Error { RED } else { YELLOW }.bold();
    // With standard error gone there is nobody left to tell.
    _ = writeln!(out, "{style}{}:{style:#} {text}", severity.name());
}

pub fn error(text: impl Display) {
    message(&mut anstream::stderr(), Severity::Error, text);
}

pub fn warning(text: impl Display) {
    message(&mut anstream::stderr(), Severity::Warning, text);
}

/// Prints the report's warnings and errors and empties it. Fails if there was an error.
pub fn flush(report: &mut Report, progress: &ProgressBar) -> Result<()> {
    let report = std::mem::take(report);
    progress.suspend(|| {
        let mut out = BufWriter::new(anstream::stderr());
        report.problems().for_each(|finding| message(&mut out, finding.severity(), finding));
    });
    if report.has_errors() { Err(Reported.into()) } else { Ok(()) }
}

/// Writes to standard output. A reader that has gone away has had all it wanted.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    print_to(anstream::stdout(), write)
}

/// Whether standard output goes to a program or a file that has not asked for colour.
pub fn is_piped() -> bool {
    !io::stdout().is_terminal() && anstream::stdout().current_choice() == anstream::ColorChoice::Never
}

/// Like [`print`], for the contents of files: a pipe gets every byte, also what looks like a colour.
pub fn print_contents(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_piped() { print_to(io::stdout(), write) } else { print(write) }
}

fn print_to(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(out);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}

pub fn println(line: impl Display) -> Result<()> {
    print(|out| writeln!(out, "{line}"))
}

/// A bar that counts files. It is cleared when the work ends.
pub fn progress() -> ProgressBar {
    progress_in("files")
}

pub fn progress_in(unit: &'static str) -> ProgressBar {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return ProgressBar::hidden();
    }
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() {
        return bar;
    }
    let line = move |state: &indicatif::ProgressState, out: &mut dyn fmt::Write| {
        const WIDTH: usize = 30;
        _ = match state.len() {
            Some(length) => write!(
                out,
                "[{:<WIDTH$}] {}/{length} {unit}",
                "=".repeat((state.fraction() * WIDTH as f32) as usize),
                state.pos()
            ),
            None => write!(out, "{} {unit}", state.pos()),
        };
    };
    let style = ProgressStyle::with_template("{spinner} {msg} {files}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    bar.set_style(style.with_key("files", line));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 7 more".
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let listed: Vec<_> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
