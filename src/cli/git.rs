//! Reads a directory's history. Only commands that read objects are run, so no hook or filter is.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use sdk::{Manifests, Report, Resource, path};
use yaml::Stream;

use crate::fleet::recovery::{self, History, Merge};

/// How many commits are searched for an earlier state, on the first-parent line and off it.
const MOST_COMMITS: &str = "--max-count=20";
/// What names the other side while an operation waits for its conflicts to be resolved.
const OTHER_SIDES: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD^", "REBASE_HEAD"];

/// Paths are from this directory.
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    /// `None` if Git is missing or fails, as it does outside a repository.
    fn run(&self, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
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

    fn lines(&self, arguments: &[&str]) -> Vec<String> {
        String::from_utf8_lossy(&self.run(arguments, &[]).unwrap_or_default())
            .lines()
            .map(Into::into)
            .collect()
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.lines(&["rev-parse", "--quiet", "--verify", name]).pop()
    }

    fn other_side(&self) -> Option<String> {
        OTHER_SIDES.iter().find_map(|name| self.resolve(name))
    }

    /// The path and bytes of each regular file.
    fn files(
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

impl History for Git<'_> {
    fn merge(&self) -> Option<Merge> {
        if let Some(result) = self.resolve("AUTO_MERGE")
            && let Some(theirs) = self.other_side()
        {
            return Some(Merge { ours: "HEAD".into(), theirs, result });
        }
        // The markers were committed with the merge.
        Some(Merge { ours: "HEAD^1".into(), theirs: self.resolve("HEAD^2")?, result: "HEAD".into() })
    }

    fn revisions(&self, directory: &str) -> Vec<String> {
        let mut revisions = Vec::from_iter(self.resolve("HEAD"));
        if revisions.is_empty() {
            return revisions;
        }
        revisions.extend(self.other_side());
        revisions.extend(self.lines(&["rev-list", MOST_COMMITS, "--first-parent", "HEAD", "--", directory]));
        revisions.extend(self.lines(&["rev-list", MOST_COMMITS, "--full-history", "HEAD", "--", directory]));
        let mut seen = foldhash::HashSet::default();
        revisions.retain(|revision| seen.insert(revision.clone()));
        revisions
    }

    /// A file with conflict markers reads as its "ours" side, as it does on disk.
    fn read(&self, revision: &str, paths: &[&str], is_wanted: &dyn Fn(&str) -> bool) -> Vec<Resource> {
        let parsed = yaml::parallel::map(
            self.files(revision, paths, is_wanted).unwrap_or_default(),
            |(file, bytes)| {
                let stream = Stream::parse(recovery::split(&bytes).map_or(bytes, |sides| sides.ours)).ok()?;
                Some(Manifests::take_apart(stream, Some(&Arc::from(file)), &mut Report::default()).1)
            },
        );
        parsed.into_iter().flatten().flatten().collect()
    }
}
