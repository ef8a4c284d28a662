//! The process that runs a script: how it is started, bounded and understood when it dies.

use std::io::{self, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, Output, Stdio};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::config::Script;
use crate::{interpreter, limits};

const MARKER: &str = "KWEAVE_STARLARK_WORKER";
/// The input is not the script's doing, so its memory and time come on top of the limits.
const MEMORY_PER_INPUT_BYTE: usize = 100;
const INPUT_BYTES_PER_SECOND: usize = 500_000;
/// What one call of the script, or one level of a document, needs in an unoptimised build.
const STACK_PER_LEVEL: usize = 48 << 10;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub script: Script,
    /// The YAML of each resource.
    pub items: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub printed: String,
    pub warnings: Vec<String>,
    pub items: Result<Vec<Item>, String>,
}

/// One of `ctx.resource_list["items"]` after the script.
#[derive(Serialize, Deserialize)]
pub struct Item {
    /// Its place in the job, if it is the very dict that the script was given.
    pub origin: Option<usize>,
    pub yaml: String,
}

impl Job {
    pub fn input_bytes(&self) -> usize {
        self.script.config.len() + self.items.iter().map(String::len).sum::<usize>()
    }
}

pub fn run(job: &Job) -> Result<Outcome, String> {
    let output = exchange(job).map_err(|error| format!("cannot start the script's process: {error}"))?;
    if !output.status.success() {
        return Err(cause_of_death(&output));
    }
    serde_json::from_slice(&output.stdout)
        .map_err(|error| format!("cannot read the script's result: {error}"))
}

fn exchange(job: &Job) -> io::Result<Output> {
    let mut child = Command::new(std::env::current_exe()?)
        .env(MARKER, "1")
        .env("RUST_BACKTRACE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(stdin) = child.stdin.take() {
        // It reads everything before it writes. If it dies first, its status says why.
        _ = send(job, stdin);
    }
    child.wait_with_output()
}

fn send(message: &impl Serialize, to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::new(to);
    serde_json::to_writer(&mut to, message)?;
    to.flush()
}

fn cause_of_death(output: &Output) -> String {
    let last_words = String::from_utf8_lossy(&output.stderr);
    let said = |phrases: &[&str]| phrases.iter().any(|phrase| last_words.contains(phrase));
    let was_sent = |signal: Signal| output.status.signal() == Some(signal.as_raw());
    if was_sent(Signal::XCPU) {
        format!("the script runs too long: {}", limits::SECONDS.exceeded())
    } else if said(&["overflowed its stack"]) {
        format!("the script nests values or expressions too deeply: {}", limits::CALL_DEPTH.exceeded())
    } else if said(&[
        "memory allocation",
        "out of memory",
        "capacity overflow",
        "must not exceed",
        "too long",
    ]) {
        format!("the script needs too much memory: {}", limits::MEMORY.exceeded())
    } else if was_sent(Signal::KILL) {
        "the system killed the script, most likely because it needs more memory than there is".into()
    } else {
        format!("the interpreter failed ({}): {}", output.status, last_words.trim())
    }
}

pub fn is_this_process() -> bool {
    std::env::var_os(MARKER).is_some()
}

pub fn main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let job: Job = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let stack = (limits::CALL_DEPTH.get() + yaml::limits::NESTING.get()) * STACK_PER_LEVEL;
    lower(Resource::Core, 0)?;
    lower(Resource::Cpu, limits::SECONDS.get().max(1) + job.input_bytes() / INPUT_BYTES_PER_SECOND)?;
    lower(Resource::Data, (limits::MEMORY.get() << 20) + stack + job.input_bytes() * MEMORY_PER_INPUT_BYTE)?;

    let thread = std::thread::Builder::new().stack_size(stack).spawn(move || interpreter::run(&job))?;
    let outcome = thread.join().map_err(|_| io::Error::other("it panicked"))?;
    send(&outcome, io::stdout().lock())
}

/// A stricter limit that the process already has stays.
fn lower(resource: Resource, limit: usize) -> io::Result<()> {
    let Rlimit { current, maximum } = getrlimit(resource);
    let current = Some(current.unwrap_or(u64::MAX).min(limit as u64));
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
}
