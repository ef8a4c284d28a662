//! What a person can do about a deployment that waits, in words and as a command.

use sdk::path;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Remedy {
    Prepare,
    Approve,
    ApproveAgain,
    ApproveRemoval,
    /// Approval where it is a file of its own, and no annotation.
    ApproveWithFile,
    Reset,
    Refreeze,
    Ship,
    Thaw,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct NextStep {
    pub text: &'static str,
    /// Quoted for the shell.
    pub command: Option<String>,
}

impl NextStep {
    pub fn plain(text: &'static str) -> Self {
        Self { text, command: None }
    }

    pub fn render(text: &'static str) -> Self {
        Self { text, command: Some("kweave render".into()) }
    }
}

impl Remedy {
    fn command(self, id: &str) -> String {
        match self {
            Self::Prepare | Self::ApproveAgain => command("render", []),
            Self::Approve | Self::ApproveRemoval | Self::ApproveWithFile => {
                deployment_command("approve", [id])
            }
            Self::Reset => deployment_command("reset", [id]),
            Self::Refreeze => command("site freeze", [path::directory(id).into()]),
            Self::Ship => command("ship", []),
            Self::Thaw => command("site thaw", [path::directory(id).into()]),
        }
    }

    /// The end of a reason, for the deployment with this ID.
    pub fn advice(self, id: &str) -> String {
        let command = self.command(id);
        let approve =
            || format!("run `{command}`, or annotate its Deployment resource nephio.org/approved: \"true\"");
        match self {
            Self::Prepare => "run kweave-prepare".into(),
            Self::Approve => approve(),
            Self::ApproveAgain => "run kweave-prepare, and approve it again".into(),
            Self::ApproveRemoval => format!("to remove it, {}", approve()),
            Self::Reset => format!("run `{command}`, or detach it"),
            Self::Refreeze => format!("put the output back, or accept it with `{command}`"),
            Self::Ship => format!("commit, and run `{command}`"),
            Self::Thaw | Self::ApproveWithFile => format!("run `{command}`"),
        }
    }

    pub fn next_step(self, id: &str) -> NextStep {
        let text = match self {
            Self::Prepare => "prepare it",
            Self::Approve | Self::ApproveWithFile => "review and approve it",
            Self::Refreeze => "put its output back, or freeze its site again",
            Self::Ship => "commit, and ship it",
            Self::ApproveAgain => "render, and then approve it again",
            Self::ApproveRemoval => "approve its removal",
            Self::Reset => "detach it, or give up its hand edits",
            Self::Thaw => "thaw its site",
        };
        NextStep { text, command: Some(self.command(id)) }
    }
}

/// A command that takes deployments' IDs or globs.
pub fn deployment_command<'a>(verb: &str, ids: impl IntoIterator<Item = &'a str>) -> String {
    command(verb, ids.into_iter().map(as_argument))
}

/// An ID may be typed as its directory, so one that looks like a directory is given as its own.
pub fn as_argument(id: &str) -> String {
    if id.starts_with("deployments/") { format!("deployments/{id}") } else { id.into() }
}

/// `kweave` with these words, quoted for the shell.
pub fn command_line(words: impl IntoIterator<Item = String>) -> String {
    let is_plain = |word: &str| {
        word.starts_with("--") && word.chars().all(|c| c.is_ascii_alphanumeric() || "-=".contains(c))
    };
    let quoted = |word: String| {
        if is_plain(&word) { word } else { shlex::try_quote(&word).unwrap_or_default().into() }
    };
    words.into_iter().fold("kweave".into(), |line, word| format!("{line} {}", quoted(word)))
}

fn command(verb: &str, arguments: impl IntoIterator<Item = String>) -> String {
    let (mut line, mut has_ended_options) = (format!("kweave {verb}"), false);
    for argument in arguments {
        if argument.starts_with('-') && !has_ended_options {
            line.push_str(" --");
            has_ended_options = true;
        }
        // Only a NUL cannot be quoted, and no path holds one.
        line.extend([" ", &shlex::try_quote(&argument).unwrap_or_default()]);
    }
    line
}
