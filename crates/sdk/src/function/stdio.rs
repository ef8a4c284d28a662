//! A function as a process: a ResourceList or a plain stream in, the same form out.

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::process::ExitCode;

use yaml::{Document, LazyStream, Stream, limits, parallel};

use super::{Arguments, BuiltIn, Config, Host, Resources, read_file};
use crate::krm::{Finding, Report, Resource, ResourceList, Result, Severity};

/// One write for most outputs, and writes that fit a pipe for the rest.
const OUTPUT_BUFFER: usize = 1 << 18;
const SMALL_INPUT: usize = 1 << 16;
const LARGE_INPUT: usize = 1 << 25;

pub fn main(function: &BuiltIn) -> ExitCode {
    let arguments = match Arguments::parse(function, std::env::args_os().skip(1)) {
        Ok(arguments) => arguments,
        Err(error) => {
            _ = error.print();
            return ExitCode::from(error.exit_code() as u8);
        }
    };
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
    let mut text = LazyStream::cut(input)?;
    if text.has_several_documents() {
        return run_on_stream(function, arguments, Resources::in_text(text), report);
    }
    let stream = match text.parse() {
        Ok(stream) => stream,
        Err(errors) => {
            report.append(errors.into_iter().collect());
            return Ok(());
        }
    };
    match ResourceList::find(&stream).cloned() {
        Some(list) => run_on_list(function, arguments, stream, list, report),
        None => run_on_stream(function, arguments, Resources::in_stream(stream), report),
    }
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

fn run_on_stream(
    function: &BuiltIn,
    arguments: Arguments,
    resources: Resources,
    report: &mut Report,
) -> Result<()> {
    // The process ends after this, and freeing each document would take as long as writing it.
    let mut resources = std::mem::ManuallyDrop::new(resources);
    if let Some(config) =
        report.check(arguments.into_config(|| Ok(Config::default()), |file| read_file(file)))
    {
        (function.run)(&config, &mut resources, &Host::default(), report);
    }
    let faults = resources.take_faults();
    if faults.has_errors() {
        // A warning such as "matched nothing" may only be due to a document that could not be read.
        report.findings.retain(|finding| finding.severity() == Severity::Error);
        report.findings.splice(..0, faults.findings);
    }
    if report.has_errors() { Ok(()) } else { resources.write_with(|write| write_output(write)) }
}

fn run_on_list(
    function: &BuiltIn,
    arguments: Arguments,
    stream: Stream,
    list: Document,
    report: &mut Report,
) -> Result<()> {
    *report = Report::recording_edits();
    let Some((list, mut resources)) = ResourceList::take_apart(stream, list, report) else { return Ok(()) };
    let given = || Config::of(list.function_config()?.map(Resource::new).transpose()?);
    if let Some(config) = report.check(arguments.into_config(given, |file| read_file(file))) {
        let host = Host { directory: list.directory.clone().unwrap_or_default(), ..Host::default() };
        function.call(&config, &mut resources, &host, report);
    }
    let put_together = |resources: Option<Vec<Resource>>, report: &mut Report| {
        report.findings.retain(|finding| resources.is_some() || finding.severity() != Severity::Info);
        report.cap();
        list.put_together(resources, report)
    };
    let succeeded = (!report.has_errors()).then(|| put_together(Some(resources), report));
    let output =
        succeeded.and_then(|output| report.check(output)).map_or_else(|| put_together(None, report), Ok)?;
    write_output(|out| list.write(&output, out))
}

/// A reader that has gone away has had all it wanted.
fn write_output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    // A wider pipe lets the next function read while this one writes. It fails on anything else.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 4 * OUTPUT_BUFFER);
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Finding::error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
