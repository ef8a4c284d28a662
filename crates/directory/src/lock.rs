//! Lets commands whose directories overlap take turns.
//!
//! A command locks its own directory, alone if it writes, and shares a lock on each directory above.
//! So a writer excludes every command in and below its directory, and commands in `a/` and `b/` run side
//! by side. Locks are taken from the top down, so no two commands wait for each other.
//!
//! The locks are on the directories themselves. They leave no file behind, and die with their process.
//! Where a directory cannot be opened or locked, it has no lock. Windows locks only files, so there an empty
//! file among the user's temporary ones stands for each directory.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use super::Access;

pub struct Lock {
    access: Access,
    _held: Vec<File>,
}

impl Lock {
    /// `root` is a real path, without links.
    pub fn take(root: &Path, access: Access, progress: &ProgressBar) -> Result<Self> {
        let mut held = Vec::new();
        for directory in Vec::from_iter(root.ancestors()).into_iter().rev() {
            held.extend(lock(directory, if directory == root { access } else { Access::Read }, progress)?);
        }
        Ok(Self { access, _held: held })
    }

    /// A reader's own lock is shared, and so does not keep out a writer in a directory below.
    pub fn wait_for_writer_in(&self, below: &Path, progress: &ProgressBar) {
        // On Windows that would take a file for every directory that is read.
        if self.access == Access::Read && !cfg!(windows) {
            // If waiting fails, the directory is read as one that cannot be locked is.
            _ = lock(below, Access::Read, progress);
        }
    }
}

fn open(directory: &Path) -> std::io::Result<File> {
    if !cfg!(windows) {
        return File::open(directory);
    }
    let locks = std::env::temp_dir().join("kweave-locks");
    std::fs::create_dir_all(&locks)?;
    let name = yaml::Digest::of_text(&directory.canonicalize()?.to_string_lossy());
    File::options().read(true).write(true).create(true).truncate(false).open(locks.join(name.to_string()))
}

fn lock(directory: &Path, access: Access, progress: &ProgressBar) -> Result<Option<File>> {
    let Ok(handle) = open(directory) else { return Ok(None) };
    match if access == Access::Write { handle.try_lock() } else { handle.try_lock_shared() } {
        Ok(()) => Ok(Some(handle)),
        Err(TryLockError::Error(_)) => Ok(None),
        Err(TryLockError::WouldBlock) => {
            let shown = directory.display();
            progress.suspend(|| anstream::eprintln!("waiting for another kweave command in {shown}"));
            if access == Access::Write { handle.lock() } else { handle.lock_shared() }
                .with_context(|| format!("cannot lock {shown}"))?;
            Ok(Some(handle))
        }
    }
}
