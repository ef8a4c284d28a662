//! Keeps a program, and all that it starts, from outliving its call or kweave.
//!
//! Each program leads a process group of its own, so a signal to kweave does not reach it. The first
//! program therefore starts a thread that waits for such a signal, ends every group, and then lets
//! the signal end kweave. Nothing can be done about SIGKILL.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// The time between SIGTERM and SIGKILL. A program that is kweave itself ends its own groups in it.
const TIME_TO_END: Duration = Duration::from_millis(500);

struct Groups {
    is_watching_signals: bool,
    /// Each group's leader, and the command that cleans up after it if kweave is ended.
    running: Vec<(Pid, Vec<String>)>,
}

static GROUPS: Mutex<Groups> = Mutex::new(Groups { is_watching_signals: false, running: Vec::new() });

fn groups() -> MutexGuard<'static, Groups> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a program in a new group, which the caller must [`end`].
pub fn spawn(command: &mut Command, cleanup: &[&str]) -> io::Result<Child> {
    // The lock is held until the group is listed, so that no signal misses it.
    let mut groups = groups();
    if !groups.is_watching_signals {
        watch_signals()?;
        groups.is_watching_signals = true;
    }
    let leader = command.process_group(0).spawn()?;
    groups.running.push((Pid::from_child(&leader), cleanup.iter().map(|&word| word.into()).collect()));
    Ok(leader)
}

/// Kills whatever is left of a group. A leader that still runs is first asked to end.
pub fn end(leader: &mut Child) {
    let group = Pid::from_child(leader);
    let mut has_ended = || !matches!(leader.try_wait(), Ok(None));
    if !has_ended() {
        _ = kill_process_group(group, Signal::TERM);
        wait_briefly(has_ended);
    }
    _ = kill_process_group(group, Signal::KILL);
    groups().running.retain(|(other, _)| *other != group);
}

fn watch_signals() -> io::Result<()> {
    let ignored = ignored_signals();
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| ignored & bit(signal) == 0);
    // The handlers are installed last, since without the thread they would swallow the signals.
    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    thread::Builder::new().spawn(move || signals.forever().for_each(end_all_and_die))?;
    fatal.into_iter().try_for_each(|signal| handle.add_signal(signal))
}

fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// A signal that kweave was told to ignore, as `nohup` does with SIGHUP, must stay ignored. Where the
/// system does not say which those are, SIGHUP is taken to be one.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(bit(SIGHUP))
}

fn end_all_and_die(signal: c_int) {
    // The lock is kept to the end, so no program starts, and no caller acts on its program's death.
    let groups = groups();
    for (group, cleanup) in &groups.running {
        _ = kill_process_group(*group, Signal::TERM);
        if let [program, arguments @ ..] = &cleanup[..] {
            // It is not waited for, so that it cannot keep kweave from ending.
            let mut command = Command::new(program);
            command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            _ = command.process_group(0).spawn();
        }
    }
    wait_briefly(|| groups.running.iter().all(|(group, _)| test_kill_process_group(*group).is_err()));
    for (group, _) in &groups.running {
        _ = kill_process_group(*group, Signal::KILL);
    }
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

fn wait_briefly(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIME_TO_END;
    while !is_done() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
}
