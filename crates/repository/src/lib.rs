//! The files that `kweave images` works on: found, searched on all cores, and written safely.
//!
//! A file that the user named must be readable. One that was only found never stops the work.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod archives;
mod file;
mod gather;
mod generated;
mod objects;
mod paths;
mod roles;
mod walk;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use kweave_images::discovery::{Content as Built, Environment, Inventory, Kind, Note, Plan, Scope, Searcher};
use sdk::{Finding, Report, Severity, path};
use yaml::{limits, parallel};

use self::file::File;
use self::gather::Gathered;
pub use self::objects::{Content, Kustomizations, ObjectFile, Objects, is_object};
use self::paths::{Paths, relative};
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
    disk: Option<Disk>,
}

struct Disk {
    /// The sources' paths count from here.
    top: PathBuf,
    /// The directory that holds the named paths, and its path from the top.
    directory: Directory,
    root: String,
    /// The way to that directory with which files are shown.
    prefix: String,
}

impl Disk {
    fn shown(&self, file: &str) -> String {
        match path::below(&self.root, file).or((self.root == file).then_some("")) {
            Some(below) => path::join(&self.prefix, below),
            None => relative(&Path::new(".").canonicalize().unwrap_or_default(), &self.top.join(file)),
        }
    }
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
        let Gathered { top, mut files } = gather::gather(&paths, search, is_editing, progress, &mut own)?;
        report.findings.extend(own.findings.into_iter().map(|finding| finding.below(&paths.prefix)));
        let disk = Disk { root: relative(&top, &paths.root), top, directory, prefix: paths.prefix };
        let mut passed_over = if is_editing { generated::set_aside(&mut files, &disk.top) } else { 0 };
        if passed_over > 0 && files.iter().all(|file| file.source.scope != Scope::Named) {
            bail!("a fleet generates these files, so they are not edited; change its templates and render");
        }
        for file in files.extract_if(.., |file| file.fault.is_some()) {
            if let Some(fault) = file.fault.filter(|_| file.source.scope == Scope::Named) {
                report.add(fault.in_file(&disk.shown(&file.source.file)));
                passed_over += 1;
            }
        }
        note_missing_links(&mut files);
        Ok(Self { passed_over, disk: Some(disk), ..Self::of(files) })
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
        Self { inventory, passed_over: 0, files, disk: None }
    }

    /// The directory that the sources' paths count from. `None` for a pipe.
    pub fn top(&self) -> Option<&Path> {
        Some(&self.disk.as_ref()?.top)
    }

    /// A file's path from the working directory.
    pub fn shown(&self, file: &str) -> String {
        self.disk.as_ref().map_or("-".into(), |disk| disk.shown(file))
    }

    /// The path that stands for an environment, and its name if the path is not enough.
    pub fn identity<'e>(&'e self, environment: &'e Environment) -> (&'e str, &'e str) {
        let file = &self.inventory.sources()[environment.source].file;
        match (environment.kind, &environment.content) {
            (Kind::Kustomization, Built::Directory(directory)) => (directory, ""),
            (Kind::Chart, Built::Chart(directory)) if environment.values_files.is_empty() => (directory, ""),
            _ => (file, &environment.name),
        }
    }

    pub fn finding(&self, note: &Note, severity: Severity) -> Finding {
        let finding = note.finding(severity).on_line(note.line);
        match &self.disk {
            Some(disk) => finding.in_file(&disk.shown(&self.inventory.sources()[note.source].file)),
            None => finding,
        }
    }

    /// The files whose bytes the plan changes, by their paths from the top.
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
        self.disk.is_none().then(|| &*self.files[0].bytes)
    }

    pub fn write(&self, changes: &[FileChange]) -> Result<()> {
        let Some(disk) = &self.disk else { return Ok(()) };
        let from_root = |change: &FileChange| {
            let path =
                path::below(&disk.root, &change.path).context("a change lies outside the named paths")?;
            Ok(FileChange { path: path.into(), old: change.old.clone(), new: change.new.clone() })
        };
        disk.directory.write(&changes.iter().map(from_root).collect::<Result<Vec<_>>>()?)
    }
}

/// Tells each kustomization which of the paths that it lists hold no file that was read. `files` is sorted.
fn note_missing_links(files: &mut [File]) {
    for number in 0..files.len() {
        let first_from = |start: &str| files.get(files.partition_point(|file| *file.source.file < *start));
        let is_there = |link: &&str| {
            let below = if link.is_empty() { String::new() } else { format!("{link}/") };
            first_from(link).is_some_and(|file| file.source.file == *link)
                || first_from(&below).is_some_and(|file| file.source.file.starts_with(&below))
        };
        let missing =
            files[number].source.listed_paths().filter(|link| !is_there(link)).map(Into::into).collect();
        files[number].source.missing_links = missing;
    }
}
