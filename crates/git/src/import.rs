//! Writes blobs and a tree as one stream into `git fast-import`. No branch moves, and nothing is checked out.

use std::io::{self, BufWriter, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::objects::{Entry, FILE_MODE};
use crate::{Error, Git};

/// fast-import makes a tree only as part of a commit on some branch. This one is never written.
const SCRATCH_BRANCH: &str = "refs/kweave/import";

/// What a path is to hold.
#[derive(Clone, Debug)]
pub enum Content {
    /// What [`Import::blob`] gave.
    Blob(u64),
    Existing(Entry),
    Nothing,
}

/// Any number of threads can write at once. Dropping it leaves objects that nothing refers to.
pub struct Import {
    git: Git,
    /// `None` until there is something to write.
    stream: Mutex<Option<Stream>>,
}

struct Stream {
    child: Child,
    commands: BufWriter<ChildStdin>,
    last_mark: u64,
    /// Set once Git has stopped reading. Its own message then says why.
    is_broken: bool,
}

impl Import {
    pub fn new(git: &Git) -> Self {
        Self { git: git.clone(), stream: Mutex::default() }
    }

    /// A failure to write shows in [`Import::tree`].
    pub fn blob(&self, bytes: &[u8]) -> Result<Content, Error> {
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        let stream = match &mut *stream {
            Some(stream) => stream,
            None => stream.insert(Stream::start(&self.git)?),
        };
        stream.last_mark += 1;
        let mark = stream.last_mark;
        stream.write(|out| {
            write!(out, "blob\nmark :{mark}\ndata {}\n", bytes.len())?;
            out.write_all(bytes)
        });
        Ok(Content::Blob(mark))
    }

    /// The ID of the tree that `base`, or an empty one, becomes. Paths are from the top of the repository.
    pub fn tree(mut self, base: Option<&str>, edits: &[(String, Content)]) -> Result<String, Error> {
        let mut stream = self.take_stream().map_or_else(|| Stream::start(&self.git), Ok)?;
        let mark = stream.last_mark + 1;
        stream.write(|out| {
            writeln!(out, "commit {SCRATCH_BRANCH}\nmark :{mark}\ncommitter kweave <> 0 +0000\ndata 0")?;
            base.iter().try_for_each(|base| writeln!(out, "M 40000 {base} \"\""))?;
            // A file may go to make room for a directory.
            for (path, _) in edits.iter().filter(|(_, content)| matches!(content, Content::Nothing)) {
                writeln!(out, "D {}", quoted(path))?;
            }
            for (path, content) in edits {
                match content {
                    Content::Blob(mark) => writeln!(out, "M {FILE_MODE:o} :{mark} {}", quoted(path))?,
                    Content::Existing(Entry { mode, id }) => {
                        writeln!(out, "M {mode:o} {id} {}", quoted(path))?
                    }
                    Content::Nothing => {}
                }
            }
            writeln!(out, "\nget-mark :{mark}\nreset {SCRATCH_BRANCH}")
        });
        let commit = stream.finish()?;
        let tree = self.git.resolve(&format!("{}^{{tree}}", commit.trim()))?;
        tree.ok_or_else(|| Error::Unreadable("`git fast-import` wrote no tree".into()))
    }

    fn take_stream(&mut self) -> Option<Stream> {
        self.stream.get_mut().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Drop for Import {
    /// A stream that just breaks off makes Git leave a crash report.
    fn drop(&mut self) {
        _ = self.take_stream().map(Stream::finish);
    }
}

impl Stream {
    fn start(git: &Git) -> Result<Self, Error> {
        // Git packs the objects properly when it pushes or collects them.
        let mut command = git.command(&["-c", "pack.compression=1", "fast-import", "--quiet", "--done"]);
        // Git frees its compressor after each object. glibc would give that memory back to the system each
        // time, which is more than half of Git's work.
        command.env("MALLOC_TRIM_THRESHOLD_", (64 << 20).to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(Error::NotRun)?;
        let commands =
            child.stdin.take().ok_or_else(|| Error::Unreadable("Git's pipes did not open".into()))?;
        Ok(Self {
            child,
            commands: BufWriter::with_capacity(1 << 16, commands),
            last_mark: 0,
            is_broken: false,
        })
    }

    fn write(&mut self, commands: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<()>) {
        self.is_broken = self.is_broken || commands(&mut self.commands).is_err();
    }

    /// Gives what Git printed.
    fn finish(mut self) -> Result<String, Error> {
        self.write(|out| writeln!(out, "done").and_then(|()| out.flush()));
        drop(self.commands);
        let output = self.child.wait_with_output().map_err(Error::NotRun)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let stderr = String::from_utf8_lossy(&output.stderr).trim().into();
        Err(Error::Failed { subcommand: "fast-import".into(), status: output.status, stderr })
    }
}

fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
