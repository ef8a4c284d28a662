//! Runs `helm` and `kustomize`: with a time limit, with no plugin, and offline unless told otherwise.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use kweave_images::discovery::without_credentials;
use pipeline::process;

use crate::Fault;

/// A name that no network resolves. As a proxy it stops what the programs would download unasked.
const NO_NETWORK: &str = "http://add--fetch-to-download.invalid";

pub struct Program<'p> {
    pub name: &'static str,
    pub directory: &'p Path,
    pub is_online: bool,
    /// Values that no message may hold.
    pub secrets: &'p [String],
}

impl Program<'_> {
    /// What it prints.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, Fault> {
        let mut command = Command::new(self.name);
        command.args(arguments).current_dir(self.directory);
        command.env("HELM_PLUGINS", self.directory.join(".no-plugins")).env("GIT_TERMINAL_PROMPT", "0");
        if !self.is_online {
            command.env("GIT_ALLOW_PROTOCOL", "none").env_remove("NO_PROXY").env_remove("no_proxy");
            command.envs(
                ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, NO_NETWORK)),
            );
        }
        let failed = |why: String| Fault::Failed(format!("{}: {}", self.name, self.plain(&why)));
        let finished = process::run(command, Vec::new()).map_err(failed)?;
        match finished.status.code() {
            Some(0) => Ok(finished.stdout),
            Some(_) => {
                Err(Fault::unbuildable(format!("{} says: {}", self.name, self.plain(&finished.said()))))
            }
            None => Err(failed(finished.describe_exit())),
        }
    }

    /// On one line, without notices, secrets and the scratch directory's path.
    fn plain(&self, said: &str) -> String {
        let is_notice = |line: &&str| line.starts_with("# Warning:") || line.starts_with("Use --debug");
        let lines: Vec<_> =
            said.lines().map(str::trim).filter(|line| !line.is_empty() && !is_notice(line)).collect();
        let text = lines.join(" ").replace(&format!("{}/", self.directory.display()), "");
        sdk::secrets::scrub(&without_credentials(text.trim_start_matches("Error: ")), self.secrets)
    }
}
