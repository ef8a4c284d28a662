//! Runs the binary from a shell.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use tempfile::TempDir;

pub const WEB: &str =
    "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web # public\nspec:\n  replicas: 1\n";

pub struct Scratch(TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            std::fs::write(directory.path().join(name), text).unwrap();
        }
        Self(directory)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn run(&self, command: &str) -> Outcome {
        let binaries = Path::new(env!("CARGO_BIN_EXE_kweave-starlark")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let output = Command::new("bash")
            .args(["-ec", command])
            .env("PATH", path)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// It failed in an orderly way, said all of `phrases`, and wrote nothing.
    #[track_caller]
    pub fn refusal(self, phrases: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(1), ""), "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in: {}", self.stderr);
        }
    }
}

pub fn starlark_run(script: &str) -> String {
    let source = serde_json::Value::from(script);
    format!(
        "apiVersion: fn.kpt.dev/v1alpha1\nkind: StarlarkRun\nmetadata: {{name: test}}\nsource: {source}\n"
    )
}

/// `command` is what comes before `--config`.
pub fn run_as(command: &str, script: &str, input: &str) -> Outcome {
    Scratch::with(&[("run.yaml", &starlark_run(script)), ("input", input)])
        .run(&format!("{command} --config run.yaml < input"))
}

pub fn run(script: &str, input: &str) -> Outcome {
    run_as("kweave-starlark", script, input)
}

#[track_caller]
pub fn printed(script: &str) -> String {
    let outcome = run(script, WEB);
    let printed = outcome.stderr.clone();
    assert_eq!(outcome.success(), WEB);
    printed
}

pub fn data(text: &str) -> Vec<serde_yaml::Value> {
    serde_yaml::Deserializer::from_str(text)
        .map(|document| serde_yaml::Value::deserialize(document).unwrap())
        .collect()
}

/// If the program is missing the test must return: it is reported as skipped, and in CI it fails.
pub fn has_tool(tool: &str) -> bool {
    let is_installed =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|dir| dir.join(tool).is_file());
    if !is_installed {
        assert!(std::env::var_os("CI").is_none(), "{tool} is not installed");
        _ = writeln!(std::io::stderr(), "skipped a test: {tool} is not installed");
    }
    is_installed
}
