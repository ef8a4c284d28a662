//! Runs another program with bounded time and output. No shell reads its arguments.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use yaml::limits::INPUT_BYTES;

use crate::limits;
use crate::process_group;

const STDERR_HEADING: &str = "; its standard error:\n";
/// How much of the end of standard error a message quotes.
const QUOTED_BYTES: usize = 2000;
/// How long a killed program's pipes may take to close.
const GRACE: Duration = Duration::from_millis(500);

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Finished {
    /// Without these secret values in what the program said.
    pub fn hiding(self, values: &[String]) -> Self {
        Self { stderr: sdk::secrets::scrub(&String::from_utf8_lossy(&self.stderr), values).into(), ..self }
    }

    /// The end of its standard error.
    pub fn said(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into()
    }

    /// `fault`, and what the program said.
    pub fn explain(&self, fault: &str) -> String {
        with_stderr(fault, &self.stderr)
    }

    pub fn describe_exit(&self) -> String {
        self.explain(&format!("it failed ({})", self.status))
    }
}

fn with_stderr(fault: &str, stderr: &[u8]) -> String {
    match String::from_utf8_lossy(stderr).trim() {
        "" => fault.into(),
        said => format!("{fault}{STDERR_HEADING}{said}"),
    }
}

/// A message as it may be stored. A program's standard error can hold anything, so it is only printed.
pub fn without_stderr(message: &str) -> &str {
    message.split_once(STDERR_HEADING).map_or(message, |(fault, _)| fault)
}

/// Reads to the end, and keeps only the last bytes.
fn tail(mut stream: impl Read) -> Vec<u8> {
    let (mut kept, mut chunk) = (Vec::new(), [0; 8192]);
    while let Ok(length @ 1..) = stream.read(&mut chunk) {
        kept.extend_from_slice(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(QUOTED_BYTES));
    }
    kept
}

fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<mpsc::Receiver<T>, String> {
    let (sender, receiver) = mpsc::channel();
    let spawned = thread::Builder::new().spawn(move || sender.send(work()));
    spawned.map(|_| receiver).map_err(|error| format!("cannot start a thread: {error}"))
}

/// A program that is killed when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        process_group::end(&mut self.0);
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Neither the program nor anything that it starts outlives the call, or a signal that
/// ends kweave, other than SIGKILL.
pub fn run(command: Command, input: Vec<u8>) -> Result<Finished, String> {
    run_with_cleanup(command, input, &[])
}

/// `cleanup` is a command and its arguments, run if such a signal comes before the program has ended.
pub fn run_with_cleanup(mut command: Command, input: Vec<u8>, cleanup: &[&str]) -> Result<Finished, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = process_group::spawn(&mut command, cleanup);
    let mut running =
        Running(child.map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?);
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (running.0.stdin.take(), running.0.stdout.take(), running.0.stderr.take())
    else {
        return Err("its pipes did not open".into());
    };

    // A program that does not read its input shows that in its output or exit code.
    in_background(move || stdin.write_all(&input))?;
    let stderr = in_background(move || tail(stderr))?;
    let stdout = in_background(move || {
        let mut bytes = Vec::new();
        _ = stdout.take(INPUT_BYTES.get() as u64 + 1).read_to_end(&mut bytes);
        bytes
    })?;

    let deadline = Instant::now() + Duration::from_secs(limits::PROGRAM_SECONDS.get() as u64);
    let too_slow = || format!("it did not finish: {}", limits::PROGRAM_SECONDS.exceeded());
    let outcome = match stdout.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        Ok(stdout) if stdout.len() > INPUT_BYTES.get() => {
            Err(format!("it printed too much: {}", INPUT_BYTES.exceeded()))
        }
        Ok(stdout) => wait(&mut running.0, deadline).map(|status| (status, stdout)).ok_or_else(too_slow),
        Err(_) => Err(too_slow()),
    };
    drop(running);
    let stderr = stderr.recv_timeout(GRACE).unwrap_or_default();
    match outcome {
        Ok((status, stdout)) => Ok(Finished { status, stdout, stderr }),
        Err(fault) => Err(with_stderr(&fault, &stderr)),
    }
}

pub(crate) fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}

fn wait(child: &mut Child, deadline: Instant) -> Option<ExitStatus> {
    let mut pause = Duration::from_micros(100);
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait().ok()? {
            return Some(status);
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
    None
}
