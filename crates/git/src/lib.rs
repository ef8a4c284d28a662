//! The one way to run Git. Internal to kweave.

mod environment;
mod error;
mod import;
mod objects;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use self::error::Error;
pub use self::import::{Content, Import};
pub use self::objects::{Entry, Objects, sides_of_raw};

/// Git as it is run in one directory. Paths in arguments and answers count from that directory.
#[derive(Clone, Debug)]
pub struct Git {
    directory: PathBuf,
}

impl Git {
    /// An empty path is the working directory.
    pub fn at(directory: &Path) -> Self {
        let directory = if directory.as_os_str().is_empty() { Path::new(".") } else { directory };
        Self { directory: directory.into() }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// A call that is ready to start. Its paths are no patterns, and it starts no file system monitor.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(["--literal-pathspecs", "-c", "core.fsmonitor=false"]);
        // By default Git syncs neither loose objects nor references, so a power loss could undo a commit.
        command.args(["-c", "core.fsync=objects,reference"]).args(arguments);
        command.current_dir(&self.directory);
        environment::prepare(&mut command, &self.directory);
        command
    }

    /// The standard output of a call that succeeds.
    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        self.run_with_input(arguments, &[])
    }

    /// Like [`Git::run`], with `input` on standard input.
    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        output_of(self.command(arguments), arguments, input)
    }

    /// The lines of standard output, which must be UTF-8.
    pub fn lines(&self, arguments: &[&str]) -> Result<Vec<String>, Error> {
        Ok(text(self.run(arguments)?)?.lines().map(Into::into).collect())
    }

    /// The ID of the one object that `name` stands for, such as `main` or `v1^{commit}`.
    pub fn resolve(&self, name: &str) -> Result<Option<String>, Error> {
        // Git would take the first for an option, and answers the second with an exclusion.
        if name.starts_with(['-', '^']) {
            return Ok(None);
        }
        match self.read_offline(&["rev-parse", "--quiet", "--verify", name], &[]) {
            Ok(id) => Ok(Some(text(id)?.trim_end().into())),
            Err(Error::Failed { status, .. }) if status.code() == Some(1) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the second commit is the first, or descends from it. False if this clone cannot tell.
    pub fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool, Error> {
        if earlier == later {
            return Ok(true);
        }
        if self.resolve(&format!("{earlier}^{{commit}}"))?.is_none()
            || self.resolve(&format!("{later}^{{commit}}"))?.is_none()
        {
            return Ok(false);
        }
        match self.read_offline(&["merge-base", "--is-ancestor", earlier, later], &[]) {
            Err(Error::Failed { status, .. }) if status.code() == Some(1) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// The ID of the tree that `git add --all` of this path would give the repository. Git's index is
    /// left alone: `scratch` is a path for another one.
    pub fn tree_with(&self, path: &str, scratch: &Path) -> Result<String, Error> {
        let run = |arguments: &[&str]| {
            let mut command = self.command(arguments);
            command.env("GIT_INDEX_FILE", scratch);
            output_of(command, arguments, &[])
        };
        // A file that is tracked counts even if a rule ignores it.
        if self.resolve("HEAD")?.is_some() {
            run(&["read-tree", "HEAD"])?;
        }
        run(&["add", "--all", "--", path])?;
        Ok(text(run(&["write-tree"])?)?.trim_end().into())
    }

    /// The path and bytes of each wanted regular file that `revision` has at or below `paths`.
    /// In a partial clone, a file that has not been fetched is an error.
    pub fn files(
        &self,
        revision: &str,
        paths: &[&str],
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let list = [&["ls-tree", "-r", "-z", "--end-of-options", revision], paths].concat();
        let (mut names, mut request) = (Vec::new(), String::new());
        for entry in self.read_offline(&list, &[])?.split(|&byte| byte == 0) {
            // An entry is `MODE TYPE OBJECT`, a tab, and the path. A regular file's mode starts with 100.
            let shown = String::from_utf8_lossy(entry);
            let Some((head, file)) = shown.split_once('\t') else { continue };
            if !head.starts_with("100") || !is_wanted(file) {
                continue;
            }
            if str::from_utf8(entry).is_err() {
                return Err(Error::Unreadable(format!("the name of {file} in {revision} is not UTF-8")));
            }
            names.push(file.to_owned());
            request.extend([head.rsplit(' ').next().unwrap_or(head), "\n"]);
        }

        let answer = self.read_offline(&["cat-file", "--batch=%(objectsize)"], request.as_bytes())?;
        let (mut files, mut rest) = (Vec::new(), answer.as_slice());
        for name in names {
            let Some((content, after)) = split_object(rest) else {
                return Err(Error::Unreadable(format!("this clone lacks {name} of {revision}")));
            };
            files.push((name, content.to_vec()));
            rest = after;
        }
        Ok(files)
    }

    /// False outside a repository, and where Git is not installed. A repository that Git refuses to
    /// read, as it does one of another user, is an error.
    pub fn is_repository(&self) -> Result<bool, Error> {
        let arguments = ["rev-parse", "--git-dir"];
        let mut command = self.command(&arguments);
        // Only the wording tells these cases apart, so it must not be translated.
        command.env("LC_ALL", "C");
        match output_of(command, &arguments, &[]) {
            Ok(_) => Ok(true),
            Err(Error::NotRun(error)) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(Error::Failed { stderr, .. }) if stderr.contains("not a git repository (or any") => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Keeps a partial clone from fetching what it lacks. Older versions of Git ignore the variable.
    fn read_offline(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut command = self.command(&[&["-c", "protocol.allow=never"], arguments].concat());
        command.env("GIT_NO_LAZY_FETCH", "1");
        output_of(command, arguments, input)
    }
}

fn output_of(mut command: Command, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(Error::NotRun)?;
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // The write fails only if Git stops reading, and then its exit status says why.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output().map_err(Error::NotRun)
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    // Settings such as `-c user.name=ann` come before the subcommand.
    let subcommand = arguments.iter().find(|word| !word.starts_with('-') && !word.contains('='));
    Err(Error::Failed {
        subcommand: subcommand.copied().unwrap_or_default().into(),
        status: output.status,
        stderr: String::from_utf8_lossy(&output.stderr).trim().into(),
    })
}

fn text(bytes: Vec<u8>) -> Result<String, Error> {
    String::from_utf8(bytes).map_err(|error| Error::Unreadable(format!("Git's answer is not UTF-8: {error}")))
}

/// The first object in the answer of `cat-file --batch`, and the rest. Each is a line with its size, its
/// bytes and a line break. One that is missing has other words in the place of the size.
fn split_object(answer: &[u8]) -> Option<(&[u8], &[u8])> {
    let (size, after) = answer.split_at(answer.iter().position(|&byte| byte == b'\n')? + 1);
    let (content, after) = after.split_at_checked(str::from_utf8(size).ok()?.trim().parse().ok()?)?;
    Some((content, after.get(1..)?))
}
