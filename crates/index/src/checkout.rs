//! `.kweave/`, which belongs to one checkout and stays out of Git.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

const DIRECTORY: &str = ".kweave";

pub struct Checkout {
    directory: PathBuf,
    /// Random, and made once.
    pub id: String,
}

impl Checkout {
    pub fn exists(root: &Path) -> bool {
        root.join(DIRECTORY).is_dir()
    }

    pub fn open(root: &Path) -> Result<Self> {
        let directory = root.join(DIRECTORY);
        ensure!(!directory.is_symlink(), "{DIRECTORY} is a link, and kweave follows none; remove it");
        let unwritable = || format!("cannot keep kweave's files in {}", directory.display());
        fs::create_dir_all(&directory).with_context(unwritable)?;
        // SQLite makes files of its own beside the database, so no name here may be a link.
        for entry in directory.read_dir().with_context(unwritable)?.flatten() {
            ensure!(
                !entry.file_type().is_ok_and(|found| !found.is_file() && !found.is_dir()),
                "{DIRECTORY}/{} is a link or a special file, and kweave follows none; remove it",
                entry.file_name().display()
            );
        }
        read_or_fill(&directory.join(".gitignore"), "*").with_context(unwritable)?;
        let id = read_or_fill(&directory.join("checkout"), &random_id()).with_context(unwritable)?;
        Ok(Self { directory, id })
    }

    pub fn database(&self) -> PathBuf {
        self.directory.join("index.db")
    }

    /// What `kweave live` last read from the clusters.
    pub fn live(&self) -> PathBuf {
        self.directory.join("live.json")
    }

    pub fn dashboard(&self) -> PathBuf {
        self.directory.join("dashboard.html")
    }
}

/// The file's line, which is `line` if it was missing or empty.
fn read_or_fill(path: &Path, line: &str) -> io::Result<String> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    // Queries run side by side. Where files cannot be locked, the first line wins all the same.
    _ = file.lock();
    let mut text = String::new();
    if file.read_to_string(&mut text)? == 0 {
        file.write_all(format!("{line}\n").as_bytes())?;
    }
    Ok(text.lines().next().unwrap_or(line).into())
}

pub fn random_id() -> String {
    let half = || RandomState::new().hash_one((SystemTime::now(), std::process::id()));
    format!("{:016x}{:016x}", half(), half())
}
