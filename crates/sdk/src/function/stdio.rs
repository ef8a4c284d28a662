//! A function as a process: its arguments, standard input and output, and exit code.

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::process::ExitCode;

use yaml::{limits, parallel};

use super::resources::Output;
use super::{Arguments, BuiltIn, Configure, Filter, Function, Lists, read_file};
use crate::krm::{Finding, Report, Result};

/// One write for most outputs, and writes that fit a pipe for the rest.
const OUTPUT_BUFFER: usize = 1 << 18;
const SMALL_INPUT: usize = 1 << 16;
const LARGE_INPUT: usize = 1 << 25;

/// Runs a function as this process. Return what it gives from your `main`.
///
/// It reads a ResourceList or a plain stream of YAML or JSON from standard input, and writes the same form to
/// standard output. It takes `KEY=VALUE`, `--config FILE`, `--help`, `--schema` and `--version`. Warnings and
/// errors go to standard error, and into a ResourceList's `results`. The exit code is 0 for success, 1 after an
/// error, and 2 for bad arguments.
pub fn main<F: Function + Configure>() -> ExitCode {
    main_of(&BuiltIn::of::<F>())
}

#[doc(hidden)]
pub fn main_of(function: &BuiltIn) -> ExitCode {
    let arguments = match Arguments::parse(function, std::env::args_os().skip(1)) {
        Ok(arguments) => arguments,
        Err(error) => {
            _ = error.print();
            return ExitCode::from(error.exit_code() as u8);
        }
    };
    if arguments.wants_schema {
        return ExitCode::from(u8::from(writeln!(io::stdout(), "{:#}", (function.schema)()).is_err()));
    }
    if io::stdin().is_terminal() {
        let usage = Arguments::command(function).render_usage();
        _ = writeln!(
            io::stderr(),
            "{usage} < MANIFESTS\n\nIt reads manifests or a ResourceList from standard input; --help shows the manual."
        );
        return ExitCode::from(2);
    }

    let mut report = Report::default();
    let outcome = parallel::with_stack(|| run(function, arguments, &mut report));
    report.check(outcome.unwrap_or_else(|message| Err(message.into())));
    let mut stderr = BufWriter::new(io::stderr().lock());
    _ = report
        .problems()
        .try_for_each(|finding| writeln!(stderr, "{}: {finding}", finding.severity().name()));
    ExitCode::from(u8::from(report.has_errors()))
}

fn run(function: &BuiltIn, arguments: Arguments, report: &mut Report) -> Result<()> {
    limits::check_environment()?;
    let input = read_input().map_err(|error| format!("cannot read standard input: {error}"))?;
    let filter = Filter { function, arguments, read: &|file| read_file(file), lists: Lists::ItemByItem };
    // The process ends now, and freeing each document would take as long as writing it.
    std::mem::forget(filter.run(input, report, &mut write_output));
    Ok(())
}

/// Reads no more than is needed to see that the input is past the limit.
fn read_input() -> io::Result<Vec<u8>> {
    let mut stdin = io::stdin().lock().take(limits::INPUT_BYTES.get() as u64 + 1);
    let mut input = Vec::new();
    if stdin.by_ref().take(SMALL_INPUT as u64).read_to_end(&mut input)? == SMALL_INPUT {
        // Room that is never written takes no memory, and saves copying the input as it grows.
        _ = input.try_reserve(LARGE_INPUT);
        stdin.read_to_end(&mut input)?;
    }
    Ok(input)
}

/// A reader that has gone away has had all it wanted.
fn write_output(write: Output) -> Result<()> {
    // A wider pipe lets the next function read while this one writes. It fails on anything else.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 4 * OUTPUT_BUFFER);
    let written = unbuffered_stdout().and_then(|stdout| {
        let mut out = BufWriter::with_capacity(OUTPUT_BUFFER, stdout);
        write(&mut out).and_then(|()| out.flush())
    });
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Finding::error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// `Stdout` searches all that it is given for the last line break.
fn unbuffered_stdout() -> io::Result<impl Write> {
    #[cfg(unix)]
    return std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(std::fs::File::from);
    #[cfg(not(unix))]
    Ok(io::stdout())
}
