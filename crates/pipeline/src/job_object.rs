//! On Windows, keeps a program and all that it starts from outliving its call or kweave.
//!
//! Each program is put into a job of its own, whose processes the system ends when the job is closed. That happens
//! too when kweave ends, in whatever way, so no command can clean up then.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};
use std::sync::{Mutex, PoisonError};

use win32job::{ExtendedLimitInfo, Job};

/// Each with the ID of its first process.
static JOBS: Mutex<Vec<(u32, Job)>> = Mutex::new(Vec::new());

/// Starts a program in a new job, which the caller must [`end`].
pub fn spawn(command: &mut Command, _cleanup: &[&str]) -> io::Result<Child> {
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    let mut leader = command.spawn()?;
    // A program that has ended already cannot join, and need not.
    if let Err(error) = job.assign_process(leader.as_raw_handle() as isize)
        && leader.try_wait()?.is_none()
    {
        leader.kill()?;
        return Err(error.into());
    }
    JOBS.lock().unwrap_or_else(PoisonError::into_inner).push((leader.id(), job));
    Ok(leader)
}

/// Kills whatever is left of a job.
pub fn end(leader: &mut Child) {
    JOBS.lock().unwrap_or_else(PoisonError::into_inner).retain(|(id, _)| *id != leader.id());
}
