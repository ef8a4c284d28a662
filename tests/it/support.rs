//! Scratch directories, and running kweave's binaries and the real tools beside them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

/// The repository's root.
pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Where the binaries under test are.
pub fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_kweave-images")).parent().unwrap()
}

/// Whether all these programs are installed. If one is not, the test must return: it is reported
/// as skipped, and in CI it fails.
pub fn has_tools(tools: &[&str]) -> bool {
    let is_installed = |tool: &&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .any(|dir| dir.join(tool).is_file())
    };
    tools
        .iter()
        .find(|tool| !is_installed(tool))
        .inspect(|tool| skip(&format!("{tool} is not installed")))
        .is_none()
}

/// Says that the current test is skipped, or in CI fails it.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "{reason}");
    let thread = std::thread::current();
    // Straight to the stream, because the test harness hides what a passing test prints.
    _ = writeln!(std::io::stderr(), "skipped {}: {reason}", thread.name().unwrap_or("a test"));
}

/// The documents of a YAML stream, as `serde_yaml` reads them.
pub fn data(text: &str) -> Vec<Value> {
    let read = |document| {
        let mut value =
            serde_yaml::Value::deserialize(document).unwrap_or_else(|error| panic!("{error} in:\n{text}"));
        value.apply_merge().unwrap();
        serde_json::to_value(value).unwrap()
    };
    serde_yaml::Deserializer::from_str(text).map(read).filter(|value| !value.is_null()).collect()
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        let stdout = String::from_utf8_lossy(&self.stdout).into_owned();
        assert_eq!(self.code, Some(0), "{stdout}\n{}", self.stderr);
        stdout
    }

    /// Asserts exit code 1, with each of `words` on standard error.
    #[track_caller]
    pub fn failure(self, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "{}", self.stderr);
        self.mentioning(words)
    }

    #[track_caller]
    pub fn mentioning(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.stderr.contains(word), "{word:?} is not in:\n{}", self.stderr);
        }
        self
    }
}

/// A temporary directory to run commands in.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A copy of one of the project's directories. kpt would run any `Kptfile` below the
    /// repository's root, so fixtures hold theirs as `Kptfile.fixture`.
    pub fn copy_of(directory: &str) -> Self {
        let scratch = Self::new();
        for (path, bytes) in files_in(&project().join(directory)) {
            scratch.write(path.strip_suffix(".fixture").unwrap_or(&path), bytes);
            let permissions = project().join(directory).join(&path).metadata().unwrap().permissions();
            std::fs::set_permissions(
                scratch.path(path.strip_suffix(".fixture").unwrap_or(&path)),
                permissions,
            )
            .unwrap();
        }
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces text that must be in the file.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in {path}:\n{text}");
        self.write(path, text.replace(old, new))
    }

    /// Every file's bytes, by its path.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(self.0.path())
    }

    /// Every YAML and JSON file's data, by its path.
    pub fn data(&self) -> BTreeMap<String, Vec<Value>> {
        let is_data =
            |path: &str| [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension));
        let files = self.files().into_iter().filter(|(path, _)| is_data(path));
        files.map(|(path, bytes)| (path, data(&String::from_utf8(bytes).unwrap()))).collect()
    }

    /// A shell command in this directory, with kweave's binaries first on the `PATH`.
    pub fn command(&self, script: &str) -> Command {
        let path = format!("{}:{}", binaries().display(), std::env::var("PATH").unwrap_or_default());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.0.path()).env("PATH", path).env_remove("KWEAVE_DB");
        command
    }

    pub fn run(&self, script: &str) -> Outcome {
        self.pipe(script, "")
    }

    pub fn pipe(&self, script: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut command = self.command(script);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            // A command may fail before it has read everything.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        Outcome {
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

fn files_in(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut directories) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().unwrap().map(Result::unwrap) {
            let (path, file_type) = (entry.path(), entry.file_type().unwrap());
            if file_type.is_dir() && entry.file_name() != ".git" {
                directories.push(path);
            } else if file_type.is_file() {
                files.insert(
                    path.strip_prefix(root).unwrap().to_str().unwrap().into(),
                    std::fs::read(&path).unwrap(),
                );
            }
        }
    }
    files
}
