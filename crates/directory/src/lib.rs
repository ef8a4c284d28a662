//! A directory of resources on disk: locked, read once, and written safely.
//!
//! Nothing outside the directory is read or written. Links are never followed.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod durable;
mod exclusions;
mod file;
mod files;
mod ignores;
mod journal;
mod listing;
mod lock;
pub mod markers;
mod unread;
mod walk;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use sdk::{Finding, Report, Resource, read_file};

use self::exclusions::Exclusions;
use self::file::ParsedFile;
pub use self::files::{FileChange, Files};
pub use self::listing::Listing;
use self::lock::Lock;
pub use self::unread::{Cause, Unread};
pub use self::walk::walk;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// Held until it is dropped: by any number of readers, or by one writer.
pub struct Directory {
    root: PathBuf,
    lock: Lock,
    progress: ProgressBar,
    exclusions: Exclusions,
}

impl Directory {
    /// Waits for other kweave commands here, above and below. A writer first finishes a write that was interrupted.
    pub fn open(path: &Path, access: Access, progress: ProgressBar) -> Result<Self> {
        let root =
            path.canonicalize().with_context(|| format!("cannot open the directory {}", path.display()))?;
        if !root.is_dir() {
            bail!("{} is not a directory; name the directory that holds it", path.display());
        }
        let directory = Self {
            lock: Lock::take(&root, access, &progress)?,
            root,
            progress,
            exclusions: Exclusions::default(),
        };
        match access {
            Access::Write => journal::recover(&directory.root)?,
            Access::Read if journal::is_half_applied(&directory.root) => {
                bail!("a write to this directory was interrupted; run `kweave render` to finish it")
            }
            Access::Read => {}
        }
        Ok(directory)
    }

    /// Reading then passes over what `globs` match and, if it `follows_git`, over what Git ignores.
    pub fn excluding(self, follows_git: bool, globs: &[String]) -> Result<Self> {
        Ok(Self { exclusions: Exclusions::new(&self.root, follows_git, globs)?, ..self })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A reader calls this before it reads a subdirectory, in which another command may be writing.
    fn wait_for_writer_in(&self, subdirectory: &str) {
        self.lock.wait_for_writer_in(&self.root.join(subdirectory), &self.progress);
    }

    /// Lists the directories that `enters` accepts, and parses the files in them that `reads` accepts.
    /// What cannot be read is an error in the report.
    pub fn read(
        &self,
        enters: &(dyn Fn(&str) -> bool + Sync),
        reads: &(dyn Fn(&str) -> bool + Sync),
        report: &mut Report,
    ) -> Result<(Listing, Files, Vec<Resource>)> {
        self.progress.set_message("reading");
        let enters = |below: &str| {
            let is_entered = enters(below);
            if is_entered {
                self.wait_for_writer_in(below);
            }
            is_entered
        };
        let mut walked = walk::walk_without(&self.exclusions, &self.root, enters, |file, entry| {
            self.progress.inc(1);
            (
                reads(&file).then(|| Box::new(ParsedFile::read(file.clone(), &|| read_file(entry.path())))),
                file,
            )
        })?;
        for link in walked.links {
            let advice = "links are not followed; put a copy there, or list it in .krmignore";
            report.add(Finding::warning(advice).in_file(&link));
            walked.unread.push(Unread { path: link, cause: Cause::Link });
        }
        let (parsed, files): (Vec<_>, _) = walked.files.into_iter().unzip();
        let listing = Listing {
            root: self.root.clone(),
            directories: walked.directories,
            files,
            unread: walked.unread,
        };
        let (files, resources) = Files::of(parsed.into_iter().flatten().map(|file| *file).collect(), report);
        self.progress.set_message("rendering");
        Ok((listing, files, resources))
    }

    /// Makes all of the changes or, if it is interrupted, leaves them for the next writer to finish.
    /// When it returns, they are on the disk.
    pub fn write(&self, changes: &[FileChange]) -> Result<()> {
        self.progress.set_message("writing");
        self.progress.set_position(0);
        self.progress.set_length(changes.len() as u64);
        journal::write(&self.root, changes, &self.progress)
    }
}
