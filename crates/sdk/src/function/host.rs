//! The world outside a function's resources, as far as its caller lets it see.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use yaml::limits;

use crate::krm::{Finding, Result};

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The root on disk; empty for the working directory.
    pub directory: PathBuf,
    pub exec: Exec,
    /// Options that the caller sets for every function that has them, whatever its config says.
    pub overrides: Vec<(&'static str, String)>,
}

/// Whether programs may run, and who says so.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Exec {
    /// Not unless the function's config allows it.
    #[default]
    LeftToConfig,
    /// By the `kweave` command, whatever any config says.
    Refused,
    Allowed,
}

/// A file that is past the limit on input is an error, and is not read if its size is known.
pub fn read_file(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let (file, most) = (std::fs::File::open(path)?, limits::INPUT_BYTES.get() as u64);
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    if size <= most {
        bytes.reserve_exact(size as usize);
        file.take(most + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > most {
        let message = format!("it is too large: {}", limits::INPUT_BYTES.exceeded());
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

impl Host {
    pub fn override_of<T: std::str::FromStr>(&self, option: &str) -> Option<T> {
        self.overrides.iter().find(|(name, _)| *name == option)?.1.parse().ok()
    }

    pub fn below(&self, directory: &str) -> Self {
        Self { directory: self.directory.join(directory), ..self.clone() }
    }

    /// With the config's word on running programs, where the caller has not spoken.
    pub fn allowing_exec(self, is_allowed: bool) -> Self {
        let exec = if is_allowed && self.exec == Exec::LeftToConfig { Exec::Allowed } else { self.exec };
        Self { exec, ..self }
    }

    pub fn check_exec(&self, program: &str) -> Result<()> {
        let leave = match self.exec {
            Exec::Allowed => return Ok(()),
            Exec::LeftToConfig => "put allowExec=true in the function's config",
            Exec::Refused => "pass --allow-exec",
        };
        Err(Finding::error(format!(
            "running {program:?} is not allowed; if you trust this directory, {leave}"
        )))
    }

    /// The root's real path. Porch's root is a name only, so there it is the working directory.
    fn root(&self) -> io::Result<PathBuf> {
        Path::new(".").join(&self.directory).canonicalize().or_else(|_| std::env::current_dir())
    }

    /// A program to be run in the root. A path is taken from there; a bare name from `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let root = self.root().unwrap_or(".".into());
        let mut command =
            Command::new(if program.contains('/') { root.join(program) } else { program.into() });
        command.current_dir(root);
        command
    }

    /// The real path of something that a resource names, unless that is outside the root.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let root = self.root()?;
        let resolved = root.join(path).canonicalize()?;
        if resolved.starts_with(&root) {
            Ok(resolved)
        } else {
            Err(io::Error::other("it is outside the directory"))
        }
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let file = self.resolve(path)?;
        if file.is_file() { read_file(file) } else { Err(io::Error::other("it is not a regular file")) }
    }
}
