//! Calls `git`. Only commands that read objects are run, so no hook or filter is.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use sdk::{Manifests, Report, Resource, path};
use yaml::Stream;

/// Paths are from this directory.
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    /// `None` if Git is missing or fails, as it does outside a repository.
    pub(super) fn run(&self, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
        let mut command = Command::new("git");
        command.args(["--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]);
        command.args(arguments).current_dir(self.0).env("GIT_NO_LAZY_FETCH", "1");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let mut stdin = child.stdin.take()?;
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output()
        });
        output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
    }

    pub(super) fn lines(&self, arguments: &[&str]) -> Vec<String> {
        String::from_utf8_lossy(&self.run(arguments, &[]).unwrap_or_default())
            .lines()
            .map(Into::into)
            .collect()
    }

    pub(super) fn resolve(&self, name: &str) -> Option<String> {
        self.lines(&["rev-parse", "--quiet", "--verify", name]).pop()
    }

    /// The path and bytes of each regular file.
    pub(super) fn files(
        &self,
        revision: &str,
        paths: &[&str],
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Option<Vec<(String, Vec<u8>)>> {
        let listing = self.run(&[&["ls-tree", "-r", "-z", revision, "--"], paths].concat(), &[])?;
        let (mut names, mut request) = (Vec::new(), String::new());
        for entry in String::from_utf8_lossy(&listing).split_terminator('\0') {
            // MODE TYPE OBJECT, a tab, and the path.
            let (head, file) = entry.split_once('\t')?;
            if head.starts_with("100") && path::resource_file(file).is_ok() && is_wanted(file) {
                names.push(file.to_owned());
                request.extend([head.rsplit(' ').next()?, "\n"]);
            }
        }
        let answer = self.run(&["cat-file", "--batch=%(objectsize)"], request.as_bytes())?;
        let (mut files, mut rest) = (Vec::new(), answer.as_slice());
        for name in names {
            let (size, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let (content, after) = after.split_at_checked(str::from_utf8(size).ok()?.trim().parse().ok()?)?;
            files.push((name, content.to_vec()));
            rest = after.get(1..)?;
        }
        Some(files)
    }
}

/// The resources in one of [`Git::files`]. `None` if it is not YAML.
pub(super) fn resources_in(file: &str, bytes: Vec<u8>) -> Option<Vec<Resource>> {
    let stream = Stream::parse(bytes).ok()?;
    Some(Manifests::take_apart(stream, Some(&Arc::from(file)), &mut Report::default()).1)
}
