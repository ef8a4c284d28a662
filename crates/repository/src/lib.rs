//! The files that `kweave images` works on: found, searched on all cores, and written safely.
//!
//! A file that the user named must be readable. One that was only found never stops the work.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod file;
mod objects;
mod overlays;
mod paths;
mod roles;
mod walk;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use kweave_images::discovery::{Inventory, Note, Plan, Searcher};
use sdk::{Finding, Report, Severity, path};
use yaml::{limits, parallel};

use self::file::{File, Reader};
pub use self::objects::{Content, Kustomizations, ObjectFile, Objects, is_object};
use self::paths::Paths;
use directory::{Access, Directory, FileChange};

/// What to read.
pub struct Search {
    /// Directories and files, or `-` alone.
    pub paths: Vec<PathBuf>,
    pub excluded: Vec<String>,
    pub searcher: Searcher,
}

pub struct Repository {
    pub inventory: Inventory,
    /// How many files could not be read, or are not the user's to edit.
    pub passed_over: usize,
    /// One for each of the inventory's sources.
    files: Vec<File>,
    /// `None` for a pipe.
    directory: Option<Directory>,
    /// The way from the working directory to the root, with which files are shown.
    prefix: String,
    /// A directory around the search whose other files may build on those in it.
    surroundings: Option<PathBuf>,
}

impl Repository {
    /// With `is_editing` the files' bytes are kept. What is wrong with a file goes into the report.
    pub fn read(
        search: &Search,
        access: Access,
        is_editing: bool,
        progress: &ProgressBar,
        report: &mut Report,
    ) -> Result<Self> {
        if search.paths.iter().any(|path| path.as_os_str() == "-") {
            if search.paths.len() > 1 {
                bail!("- stands for standard input, and cannot be mixed with other paths");
            }
            return Self::from_pipe(&search.searcher, report);
        }
        let paths = Paths::new(&search.paths)?;
        let directory = Directory::open(&paths.root, access, progress.clone())?;
        progress.set_message("reading");
        let mut own = Report::default();
        let listed = walk::list(&paths, &search.excluded, &mut own)?;
        let reader =
            Reader { root: &paths.root, searcher: &search.searcher, keeps_bytes: is_editing, progress };
        let mut files = roles::read_all(&listed, &reader);
        let count = files.len();
        if is_editing {
            roles::drop_generated(&mut files, &directory)?;
        }
        files.retain_mut(|file| {
            let fault = file.fault.take().map(|fault| own.add(fault.in_file(&file.source.file)));
            fault.is_none()
        });
        report.findings.extend(own.findings.into_iter().map(|finding| finding.below(&paths.prefix)));
        let surroundings = paths.surroundings(!search.excluded.is_empty());
        let passed_over = count - files.len();
        Ok(Self {
            passed_over,
            directory: Some(directory),
            prefix: paths.prefix,
            surroundings,
            ..Self::of(files)
        })
    }

    fn from_pipe(searcher: &Searcher, report: &mut Report) -> Result<Self> {
        let mut bytes = Vec::new();
        let most = limits::INPUT_BYTES.get() as u64 + 1;
        std::io::stdin().take(most).read_to_end(&mut bytes).context("cannot read standard input")?;
        let mut file = File::of_pipe(bytes, searcher);
        report.findings.extend(file.fault.take());
        Ok(Self::of(vec![file]))
    }

    fn of(mut files: Vec<File>) -> Self {
        let inventory =
            Inventory::new(files.iter_mut().map(|file| std::mem::take(&mut file.source)).collect());
        Self { inventory, passed_over: 0, files, directory: None, prefix: String::new(), surroundings: None }
    }

    /// A file's path from the working directory.
    pub fn shown(&self, file: &str) -> String {
        if self.directory.is_some() { path::join(&self.prefix, file) } else { "-".into() }
    }

    pub fn finding(&self, note: &Note, severity: Severity) -> Finding {
        let finding = note.finding(severity).on_line(note.line);
        match self.directory {
            Some(_) => finding.in_file(&self.shown(&self.inventory.sources()[note.source].file)),
            None => finding,
        }
    }

    /// The files whose bytes the plan changes, by their paths from the root.
    pub fn changes(&self, plan: &Plan, report: &mut Report) -> Vec<FileChange> {
        let edited = parallel::map(&plan.edits, |(source, edits)| self.files[*source].edited(edits));
        let mut changes = Vec::new();
        for ((source, _), new) in plan.edits.iter().zip(edited) {
            let (file, path) = (&self.files[*source], &self.inventory.sources()[*source].file);
            match new {
                Ok(new) if new == file.bytes => {}
                Ok(new) => changes.push(FileChange {
                    path: path.clone(),
                    old: Some(file.bytes.clone()),
                    new: Some(new),
                }),
                Err(error) => report.add(file.unusable(error.into()).in_file(&self.shown(path))),
            }
        }
        changes
    }

    /// What came through the pipe, if that is what was read.
    pub fn piped(&self) -> Option<&[u8]> {
        self.directory.is_none().then(|| &*self.files[0].bytes)
    }

    pub fn write(&self, changes: &[FileChange]) -> Result<()> {
        self.directory.as_ref().map_or(Ok(()), |directory| directory.write(changes))
    }
}
