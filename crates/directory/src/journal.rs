//! Writes many files so that a kill, a full disk or a power loss damages none.
//!
//! 1. The list of changes is written to `.kweave-staging`.
//! 2. Each new content is written beside its file, under a name that no tool reads.
//! 3. Both are synced, and the list is renamed `.kweave-commit`. Nothing after this needs space on the disk.
//! 4. The contents are renamed into place, files are deleted, and the list is removed. Their
//!    directories are synced.
//!
//! The next writer undoes an interrupted run before step 3, and finishes one after it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use foldhash::{HashMap, HashSet};
use indicatif::ProgressBar;
use sdk::{path, read_file};
use yaml::{Digest, parallel};

use super::durable;
use super::files::FileChange;

const STAGING: &str = ".kweave-staging";
const COMMIT: &str = ".kweave-commit";

struct Entry<'a> {
    /// Its place in the list, which names its staged content.
    number: usize,
    file: &'a str,
    /// Of the file as it was read; `None` if there was none.
    old: Option<Digest>,
    is_deletion: bool,
}

impl<'a> Entry<'a> {
    fn record(&self) -> String {
        let old = self.old.map(|old| old.to_string()).unwrap_or_default();
        format!("{} {old} {}\0", if self.is_deletion { "delete" } else { "write" }, self.file)
    }

    /// A list may come with a stranger's directory, so it can name only files inside it, and can
    /// create or delete only resource files and the two that a fleet keeps for Git.
    fn parse(number: usize, record: &'a str, root: &Path) -> Option<Self> {
        let (action, rest) = record.split_once(' ')?;
        let (old, file) = rest.split_once(' ')?;
        let is_edit = action == "write" && Digest::parse(old).is_some();
        let is_for_git = [".gitkeep", ".gitattributes"].contains(&path::file_name(file));
        let is_plain = (is_edit || is_for_git || path::is_resource_file(file))
            && file.split('/').all(|part| !matches!(part, "" | "." | ".." | ".git"));
        let is_behind_link = path::ancestors(file).any(|directory| root.join(directory).is_symlink());
        (is_plain && !is_behind_link).then(|| Self {
            number,
            file,
            old: Digest::parse(old),
            is_deletion: action == "delete",
        })
    }

    /// The depth keeps it apart from the files of a command that runs in a directory above or below.
    fn staged(&self, root: &Path) -> PathBuf {
        let depth = self.file.matches('/').count();
        root.join(path::directory(self.file)).join(format!(".kweave-{depth}-{}.tmp", self.number))
    }

    fn is_as_it_was_read(&self, root: &Path) -> bool {
        let file = root.join(self.file);
        match file.symlink_metadata() {
            Ok(found) => {
                found.is_file()
                    && read_file(file).is_ok_and(|bytes| Some(Digest::of_bytes(&bytes)) == self.old)
            }
            Err(_) => self.old.is_none(),
        }
    }

    fn stage(&self, root: &Path, content: &[u8]) -> io::Result<()> {
        let name = self.staged(root);
        // A file may have outlived its list. It is replaced, never opened, since it may be a link.
        let mut staged = File::create_new(&name).or_else(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => fs::remove_file(&name).and_then(|()| File::create_new(&name)),
            _ => Err(error),
        })?;
        if self.old.is_some() {
            let old = root.join(self.file).metadata()?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away.
                _ = fchown(&staged, Some(old.uid()), Some(old.gid()));
            }
            staged.set_permissions(old.permissions())?;
        }
        staged.write_all(content)
    }

    fn apply(&self, root: &Path) -> io::Result<()> {
        match self.is_deletion {
            true => fs::remove_file(root.join(self.file)),
            false => fs::rename(self.staged(root), root.join(self.file)),
        }
    }
}

pub fn is_half_applied(root: &Path) -> bool {
    root.join(COMMIT).symlink_metadata().is_ok()
}

/// `changes` are sorted by path.
pub fn write(root: &Path, changes: &[FileChange], progress: &ProgressBar) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let entries = parallel::map(changes.iter().enumerate(), |(number, change)| Entry {
        number,
        file: &change.path,
        old: change.old.as_deref().map(Digest::of_bytes),
        is_deletion: change.new.is_none(),
    });
    if let Err(error) = stage(root, &entries, changes, progress) {
        _ = undo(root, &entries);
        return Err(error.context("nothing was changed"));
    }
    let applied = parallel::map(&entries, |entry| {
        entry.apply(root).with_context(|| format!("cannot change {}", entry.file))
    });
    applied
        .into_iter()
        .collect::<Result<()>>()
        .context("the write is unfinished; the next render completes it")?;
    complete(root, &entries)
}

/// Ends a write whose files are all in place.
fn complete(root: &Path, entries: &[Entry]) -> Result<()> {
    finish(root, entries, COMMIT, |entry| entry.is_deletion)?;
    let mut directories = HashSet::from_iter([""]);
    for entry in entries {
        // The directories above change only when one is made or removed.
        let count = if entry.old.is_none() || entry.is_deletion { usize::MAX } else { 1 };
        directories.extend(path::ancestors(entry.file).take(count));
    }
    durable::sync(&Vec::from_iter(directories.into_iter().map(|directory| root.join(directory))))
        .context("the files are changed, but they cannot be synced to the disk")
}

fn stage(root: &Path, entries: &[Entry], changes: &[FileChange], progress: &ProgressBar) -> Result<()> {
    let list: String = entries.iter().map(Entry::record).collect();
    File::create_new(root.join(STAGING))
        .and_then(|mut file| file.write_all(list.as_bytes()))
        .with_context(|| format!("cannot write {STAGING}"))?;
    if root.join(STAGING.to_uppercase()).exists() {
        refuse_names_that_differ_in_case(root, entries)?;
    }

    let by_directory =
        entries.chunk_by(|first, second| path::directory(first.file) == path::directory(second.file));
    let staged = parallel::map(by_directory, |entries| {
        if let Some(new) = entries.iter().find(|entry| entry.old.is_none()) {
            fs::create_dir_all(root.join(path::directory(new.file)))
                .with_context(|| format!("cannot write {}", new.file))?;
        }
        for entry in entries {
            if entry.old.is_some() && !entry.is_as_it_was_read(root) {
                bail!("{} has changed since it was read; run the command again", entry.file);
            }
            if let Some(content) = &changes[entry.number].new {
                entry.stage(root, content).with_context(|| format!("cannot write {}", entry.file))?;
            }
        }
        progress.inc(entries.len() as u64);
        Ok(())
    });
    staged.into_iter().collect::<Result<()>>()?;
    let contents = entries.iter().filter(|entry| !entry.is_deletion).map(|entry| entry.staged(root));
    durable::sync(&Vec::from_iter(contents.chain([root.join(STAGING)])))
        .context("cannot sync the new contents to the disk")?;
    fs::rename(root.join(STAGING), root.join(COMMIT)).with_context(|| format!("cannot write {COMMIT}"))
}

/// For a file system that takes `Web.yaml` and `web.yaml` for one file, as those of macOS and Windows do.
fn refuse_names_that_differ_in_case(root: &Path, entries: &[Entry]) -> Result<()> {
    let advice = "this file system does not tell letter case apart, so choose another name";
    let mut by_folded_name = HashMap::default();
    for entry in entries {
        if let Some(other) = by_folded_name.insert(entry.file.to_lowercase(), entry.file) {
            bail!("{other} and {} would be one file; {advice}", entry.file);
        }
        if entry.old.is_none() && root.join(entry.file).exists() {
            bail!("{} would replace a file that was not read; {advice}", entry.file);
        }
    }
    Ok(())
}

fn undo(root: &Path, entries: &[Entry]) -> Result<()> {
    parallel::map(entries, |entry| _ = fs::remove_file(entry.staged(root)));
    finish(root, entries, STAGING, |entry| entry.old.is_none())
}

/// Removes the directories that some entries have left empty, and then the list.
fn finish(root: &Path, entries: &[Entry], list: &str, may_empty: impl Fn(&Entry) -> bool) -> Result<()> {
    for entry in entries.iter().filter(|entry| may_empty(entry)) {
        let is_gone = |directory| {
            fs::remove_dir(root.join(directory))
                .map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |()| true)
        };
        _ = path::ancestors(entry.file).take_while(|directory| !directory.is_empty()).all(is_gone);
    }
    fs::remove_file(root.join(list)).with_context(|| format!("cannot remove {list}"))
}

/// Undoes or finishes an interrupted write. A file that was edited since keeps that edit.
pub fn recover(root: &Path) -> Result<()> {
    for list in [STAGING, COMMIT] {
        let Ok(found) = root.join(list).symlink_metadata() else { continue };
        let bytes = if found.is_file() { read_file(root.join(list))? } else { Vec::new() };
        let text = String::from_utf8_lossy(&bytes);
        let records = text.split_inclusive('\0').filter_map(|record| record.strip_suffix('\0'));
        let entries: Vec<_> =
            records.enumerate().filter_map(|(number, record)| Entry::parse(number, record, root)).collect();
        if list == STAGING {
            undo(root, &entries)?;
            continue;
        }
        for entry in &entries {
            let is_pending = entry.is_deletion
                || entry.staged(root).symlink_metadata().is_ok_and(|staged| staged.is_file());
            match is_pending && entry.is_as_it_was_read(root) && (entry.old.is_some() || !entry.is_deletion) {
                true => entry
                    .apply(root)
                    .with_context(|| format!("cannot finish the interrupted write of {}", entry.file))?,
                false => _ = fs::remove_file(entry.staged(root)),
            }
        }
        complete(root, &entries)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The upper-case twin of the list makes any directory look like one that folds letter case.
    #[test]
    fn where_letter_case_is_folded_no_file_replaces_another() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join(STAGING.to_uppercase()), "").unwrap();
        fs::write(root.path().join("mine.yaml"), "mine").unwrap();
        let new = |path: &str| FileChange { path: path.into(), old: None, new: Some("new".into()) };
        for (changes, cause) in
            [(vec![new("A.yaml"), new("a.yaml")], "one file"), (vec![new("mine.yaml")], "replace")]
        {
            let error = write(root.path(), &changes, &ProgressBar::hidden()).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert_eq!(root.path().read_dir().unwrap().count(), 2);
        }
        assert_eq!(fs::read(root.path().join("mine.yaml")).unwrap(), b"mine");
    }
}
